/** Reads one path for ever: each file that bears it in turn, to its end, whatever it is called by then. */
import { dirname } from 'node:path';
import type { BlockRead, Undecodable } from '../../../core/connector.js';
import type { Block, Format } from '../blocks.js';
import { type DiskFile, Moved, OpenFile, stampOf, withOpen } from './disk-file.js';
import { fingerprintOf, holds } from './fingerprint.js';
import { Generations, type Surroundings } from './generations.js';
import { GrowingFile } from './growing-file.js';
import { type FollowPosition, startOf } from './position.js';

/** A block without records. Its rejects tell of data that cannot be found any more. */
export interface Notice {
  readonly rejects: readonly Undecodable[];
}

export type FollowRead<Layout> = BlockRead<Block<Layout> | Notice, FollowPosition>;

/** `again` means that something has changed and there is no read to show for it. */
type Step<Layout> = FollowRead<Layout> | 'again' | 'caught up' | 'ended';

export interface FollowerParts<Layout> extends Surroundings {
  readonly format: Format<unknown, Layout>;
  readonly blockBytes: number;
  /** Whether a descriptor may stay open between reads, so that the file can be finished if it is deleted. */
  mayStayOpen(): boolean;
}

export class Follower<Layout> {
  position: FollowPosition;
  private readonly generations: Generations;
  private content: GrowingFile<Layout>;
  private open: OpenFile | undefined;
  /** Where the file being read was last seen. */
  private lastPath: string;
  /** What the files looked like when there was last nothing to read. */
  private idleStamp: string | undefined;
  /** Whether it has caught up in this run. Before that, any number of rotations may have passed unseen. */
  private hasWatched = false;

  constructor(
    readonly path: string,
    from: FollowPosition | { readonly firstId: string },
    private readonly parts: FollowerParts<Layout>,
  ) {
    this.generations = new Generations(path, parts);
    this.position = 'firstId' in from ? this.generations.firstPosition(from.firstId) : from;
    this.content = new GrowingFile(parts.format, parts.blockBytes);
    this.lastPath = path;
  }

  get isOpen(): boolean {
    return this.open !== undefined;
  }

  has({ id }: Pick<DiskFile, 'id'>): boolean {
    return id === this.position.id || this.position.past.includes(id);
  }

  /** Whether the file being read has been truncated, and this is the copy that will be finished in its place. */
  needs(file: DiskFile): boolean {
    const { position } = this;
    if (position.offset === 0 || file.sizeBytes < position.offset) return false;
    if (dirname(file.path) !== dirname(this.path) || !withOpen(file, (open) => holds(open, position))) return false;
    const own = this.generations.withId(position.id, this.lastPath);
    if (own && withOpen(own, (open) => holds(open, position))) return false;
    return this.generations.copyOf(position)?.id === file.id;
  }

  step(): Step<Layout> {
    const stamp = this.stamp();
    if (stamp === this.idleStamp) return 'caught up';
    try {
      const step = this.advance();
      this.idleStamp = step === 'caught up' ? stamp : undefined;
      this.hasWatched ||= step === 'caught up';
      return step;
    } catch (error) {
      if (error instanceof Moved) return 'again';
      throw error;
    } finally {
      if (!this.parts.mayStayOpen()) this.close();
    }
  }

  close(): void {
    this.open?.close();
    this.open = undefined;
  }

  private stamp(): string {
    const { path, lastPath } = this;
    const stamp = stampOf(path);
    return stamp !== '' && lastPath === path ? stamp : `${stamp}/${stampOf(lastPath)}/${stampOf(dirname(path))}`;
  }

  private advance(): Step<Layout> {
    const { generations, position } = this;
    const found = generations.withId(position.id, this.lastPath);
    if (found === undefined && this.open === undefined) return this.recover('is gone');
    if (found && position.offset === 0) {
      // With nothing read, a truncation leaves no trace but its copy.
      const earlier = generations.unreadBefore(found, position);
      if (earlier) return this.turnTo(earlier, startOf(earlier.id, position.past, position.modifiedMs));
      this.content = new GrowingFile(this.parts.format, this.parts.blockBytes);
    }
    this.lastPath = found?.path ?? this.lastPath;
    this.open ??= new OpenFile(found!);
    return this.read(this.open, found);
  }

  /** `found` is undefined for a file that is out of sight and still open. */
  private read(open: OpenFile, found: DiskFile | undefined): Step<Layout> {
    const { position } = this;
    const later = found?.path === this.path ? [] : this.generations.unread(position, found);
    const laterBytes = later.reduce((sum, file) => sum + file.sizeBytes, 0);
    // A writer goes on with a renamed file until it opens the new one, so the size is taken after that is known.
    const isFinal = laterBytes > 0 || (found === undefined && later.length === 0);
    const file = open.describe(this.lastPath);
    if (!holds(open, position)) return this.recover('was truncated or overwritten');
    const read = (start: number, end: number): Buffer => open.read(start, end);
    const { cut, unreadBytes } = this.content.cut({ ...file, isFinal, read }, position);
    const reached = cut && { ...cut.next, ...fingerprintOf(open, cut.next.offset) };
    // A truncation during the read would have mixed two contents.
    if (!holds(open, position) || open.describe(file.path).sizeBytes < file.sizeBytes) return 'again';

    this.position = { ...position, ...reached, unreadBytes, modifiedMs: file.modifiedMs };
    if (cut) return { block: cut.block, position: this.position, pending: cut.pending + laterBytes };
    return isFinal ? this.finish(later[0], this.hasWatched ? [] : this.compressedLosses()) : 'caught up';
  }

  /** The file no longer holds what was read from it. */
  private recover(how: 'is gone' | 'was truncated or overwritten'): Step<Layout> {
    const { generations, position, path } = this;
    if (position.id === '') {
      const [next] = generations.unread(position);
      if (next) return this.turnTo(next, startOf(next.id, position.past, position.modifiedMs));
      // Only this split knows that its past files have been read.
      return generations.isAnyMatched(position.past) ? 'caught up' : 'ended';
    }
    const copy = position.offset > 0 ? generations.copyOf(position) : undefined;
    if (copy) {
      const past = copy.path === path ? generations.olderThan(position.modifiedMs) : position.past;
      if (copy.sizeBytes >= position.offset) return this.turnTo(copy, { ...position, id: copy.id, past });
      this.position = { ...position, id: copy.id };
      return this.finish(undefined, position.unreadBytes > 0 ? [this.loss(how)] : []);
    }
    const losses = position.unreadBytes > 0 || how !== 'is gone' ? [this.loss(how)] : this.compressedLosses();
    // A truncated file keeps its id, and is to be read again.
    this.position = { ...position, id: '' };
    return this.finish(undefined, losses);
  }

  private finish(next: DiskFile | undefined, rejects: readonly Undecodable[]): Step<Layout> {
    const { generations, position } = this;
    const reported = generations.compressed(position, position.modifiedMs).map((file) => file.id);
    const past = generations.stillOnDisk([...position.past, position.id, ...reported]);
    this.turnTo(next, startOf(next?.id ?? '', past, position.modifiedMs));
    if (rejects.length === 0) return 'again';
    // What follows has not been looked at, so this must not pass for having caught up.
    return { block: { rejects }, position: this.position, pending: 1 };
  }

  private turnTo(file: DiskFile | undefined, position: FollowPosition): 'again' {
    this.close();
    this.position = position;
    this.lastPath = file?.path ?? this.path;
    this.content = new GrowingFile(this.parts.format, this.parts.blockBytes);
    return 'again';
  }

  private loss(how: string): Undecodable {
    const { unreadBytes } = this.position;
    const lost = unreadBytes > 0 ? `At least ${unreadBytes} unread bytes are` : 'Anything added since the last read is';
    return this.reject(`${this.path} ${how}, and its folder has no full copy of it. ${lost} lost.`);
  }

  private compressedLosses(): Undecodable[] {
    return this.generations
      .compressed(this.position, this.position.modifiedMs)
      .map(({ path }) => this.reject(`${path} was compressed before it was read to its end, so lines may be lost.`));
  }

  private reject(problem: string): Undecodable {
    const fix = 'Put the old content back, uncompressed, beside the file, or read flow.rejects to go on without it.';
    return { message: `${problem} ${fix}`, record: this.path, position: `${this.path}:${this.position.line}` };
  }
}
