/**
 * The splits of a followed pattern. A split is a path through all its rotations, so its records keep their order and
 * its watermark carries on. It is named by the path and the first file seen there, so the path can have another split
 * after this one has ended.
 */

import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Backoff, backoffMs } from '../../../base/async/backoff.js';
import { MillraceError } from '../../../base/errors.js';
import type { Format } from '../../../formats/text/blocks.js';
import { cannotRead, matchFiles, statOf } from '../list-files.js';
import { baseOf, uncompressed } from '../rotated-names.js';
import { checkTextVersion } from '../stored/file-position.js';
import {
  FOLLOW_VERSION,
  newSplitName,
  parseSplitName,
  readingOf,
  type StoredFollowPosition,
} from '../stored/follow-position.js';
import { firstPosition, fromVersion1, type Inheritance } from './first-position.js';
import { Follower, type FollowRead } from './follower.js';
import { type DiskFile, fileAt, stampOf, untilStill } from './identity/disk-file.js';
import type { Surroundings } from './identity/generations.js';
import { locationOf, targetOf } from './identity/links.js';
import { NewFiles } from './identity/new-files.js';
import { pause } from './pause.js';
import { isOfFiniteRun, reconcile, type Split, startedMsOf } from './reconcile.js';

const POLLING: Backoff = { firstMs: 25, maxMs: 200 };
/** Matching a pattern costs more than looking at all its files. */
const LISTING_MS = 500;
/** Once no file has changed for this long, polls and listings wait `QUIET_FACTOR` times longer. */
const LONG_QUIET_MS = 30_000;
const QUIET_FACTOR = 4;
/** An unchanged folder is matched this seldom. Its times are coarse, and say nothing of where its links lead. */
const ROUNDS_PER_MATCH = 8;
const MAX_OPEN_FILES = 64;

export class FollowedFiles<Layout> {
  /** Each split's follower. It is made as soon as the split is known, so that no other takes its files. */
  private readonly followers = new Map<string, Follower<Layout>>();
  /** The followers that may keep a descriptor between reads. */
  private readonly holders = new Set<Follower<Layout>>();
  /** What the last split of each path had read when it ended. The engine keeps these positions anyway. */
  private readonly ended = new Map<string, Inheritance>();
  private readonly names = new Set<string>();
  private readonly newFiles = new NewFiles(this.followers);
  // File times have fractions of a millisecond.
  private startedMs = Date.now() + 1;
  private changedAt = performance.now();

  constructor(
    private readonly glob: string,
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
    private readonly signal: AbortSignal,
  ) {
    // A split that is not being pulled would never notice the abort, and would keep its descriptor.
    signal.addEventListener('abort', () => {
      for (const follower of this.holders) follower.close();
    });
  }

  /** The files of the first listing come with positions, so a crash cannot make a rotation seem older than the job. */
  reconcile(stored: readonly Split[]): Split[] {
    this.checkNotPipe();
    const startedMs = startedMsOf(stored);
    this.startedMs = startedMs ?? this.startedMs;
    const splits = this.looking(() => {
      const files = this.matches();
      return reconcile(stored, { ...this.surroundings, matches: () => files });
    });
    for (const { name, position, isDone } of splits) {
      this.names.add(name);
      if (position === undefined || isOfFiniteRun({ name, position, isDone })) continue;
      if (isDone) this.noteEnd(parseSplitName(name)!.path, position);
      else this.add(name, position);
    }
    for (const { name, position, isDone } of splits) if (position === undefined && !isDone) this.addUnbegun(name);
    if (stored.length > 0) return splits;
    return this.list(Infinity).map((name) => ({ name, position: this.followers.get(name)!.position, isDone: false }));
  }

  async *splits(known: readonly string[] = []): AsyncGenerator<string> {
    this.checkNotPipe();
    for (const name of known) this.names.add(name);
    await nextTurn();
    let stamp: string | undefined;
    for (let round = 0; ; round++) {
      const lastStamp = stamp;
      stamp = this.glob.includes('**') ? '' : stampOf(dirname(this.glob));
      // A pattern over several folders has no stamp.
      const isDue = stamp === '' || stamp !== lastStamp || round % ROUNDS_PER_MATCH === 0 || this.newFiles.hasDoubts;
      if (isDue) yield* this.list(this.startedMs);
      await this.pause(LISTING_MS);
    }
  }

  /** Not a generator, as a resumed split must claim its files before the listing looks. */
  read(split: string, from: StoredFollowPosition | undefined): AsyncGenerator<FollowRead<Layout>> {
    checkTextVersion(from, FOLLOW_VERSION);
    return this.reads(split, this.followers.get(split) ?? (from && this.add(split, from)));
  }

  /** A split without a follower is one whose file another split has. */
  private async *reads(split: string, follower: Follower<Layout> | undefined): AsyncGenerator<FollowRead<Layout>> {
    if (follower === undefined) return;
    try {
      // The engine opens all the splits that it has in one turn.
      await nextTurn();
      yield* this.poll(follower);
      this.noteEnd(follower.path, follower.position);
    } catch (error) {
      // Ending quietly would end the split for good.
      this.signal.throwIfAborted();
      throw cannotRead(follower.path, error);
    } finally {
      follower.close();
      this.followers.delete(split);
      this.holders.delete(follower);
    }
  }

  private async *poll(follower: Follower<Layout>): AsyncGenerator<FollowRead<Layout>> {
    let last: FollowRead<Layout> | undefined;
    let idlePolls = 0;
    for (;;) {
      this.signal.throwIfAborted();
      const step = follower.step();
      if (step === 'again') continue;
      if (typeof step === 'object') {
        idlePolls = 0;
        this.changedAt = performance.now();
        last = step;
        yield step;
      } else if (last?.pending !== 0 || follower.hasNewsSince(last.position)) {
        last = { block: { rejects: [] }, position: follower.position, pending: 0 };
        yield last;
      } else if (step === 'ended') {
        return;
      } else {
        await this.pause(backoffMs(POLLING, idlePolls++));
      }
    }
  }

  private pause(timeMs: number): Promise<void> {
    return pause(performance.now() - this.changedAt < LONG_QUIET_MS ? timeMs : timeMs * QUIET_FACTOR, this.signal);
  }

  /** Makes a split of each new file. */
  private list(wantedSinceMs: number): string[] {
    const found = this.looking(() => {
      const paths = matchFiles(this.glob);
      let files: DiskFile[] | undefined;
      const surroundings = { ...this.surroundings, matches: () => (files ??= this.matches()) };
      return this.newFiles.among(paths).map(({ path, id, inheritance }) => {
        const inherited = inheritance ?? this.ended.get(keyOf(path));
        return { path, id, position: firstPosition({ path, surroundings }, id, wantedSinceMs, inherited) };
      });
    });
    return found.map(({ path, id, position }) => {
      const name = newSplitName(path, id, this.names);
      this.add(name, position);
      return name;
    });
  }

  private add(name: string, from: StoredFollowPosition): Follower<Layout> {
    const { path } = parseSplitName(name)!;
    const { surroundings, format, blockBytes } = this;
    const position = from.version === 1 ? this.looking(() => fromVersion1({ path, surroundings }, from)) : from;
    const follower: Follower<Layout> = new Follower(path, position, {
      ...surroundings,
      format,
      blockBytes,
      isTaken: (file) => this.isTaken(file, follower),
      mayStayOpen: () => {
        if (!follower.isOpen) this.holders.delete(follower);
        else if (this.holders.size < MAX_OPEN_FILES) this.holders.add(follower);
        return this.holders.has(follower);
      },
    });
    this.followers.set(name, follower);
    return follower;
  }

  private addUnbegun(name: string): void {
    const { path, firstId } = parseSplitName(name)!;
    const isClaimed = [...this.followers.values()].some(
      (other) =>
        [path, baseOf(path)].includes(other.path) || other.reading.id === firstId || other.past.isDone({ id: firstId }),
    );
    if (isClaimed) return;
    const beginning = { path, surroundings: this.surroundings };
    const position = this.looking(() => firstPosition(beginning, firstId, this.startedMs, this.ended.get(keyOf(path))));
    this.add(name, position);
  }

  private noteEnd(path: string, position: StoredFollowPosition): void {
    const { head } = position;
    const last = { ...readingOf(position), id: '', unreadBytes: 0, role: 'read' } as const;
    const past = position.version === 1 ? [] : position.past;
    this.ended.set(keyOf(path), { head, past: last.offset > 0 ? [...past, last] : past });
  }

  private isTaken(file: DiskFile, asker: Follower<Layout>): boolean {
    const real = targetOf(file.path);
    const paths = [real, baseOf(real), baseOf(locationOf(file.path))];
    for (const other of this.followers.values()) {
      if (other === asker) continue;
      const { target, location } = other.generations;
      const isOwn = (path: string): boolean => path !== asker.generations.target && paths.includes(path);
      if (other.has(file) || isOwn(target) || isOwn(location)) return true;
    }
    return false;
  }

  /** The surroundings of a split that is yet to be made. */
  private get surroundings(): Surroundings {
    return { matches: () => this.matches(), isTaken: () => false, startedMs: this.startedMs };
  }

  private matches(): DiskFile[] {
    return matchFiles(this.glob).flatMap((match) => fileAt(match) ?? []);
  }

  private looking<Result>(look: () => Result): Result {
    try {
      return untilStill(look);
    } catch (error) {
      throw cannotRead((error as NodeJS.ErrnoException).path ?? this.glob, error);
    }
  }

  private checkNotPipe(): void {
    if (statOf(this.glob)?.isFIFO()) {
      throw new MillraceError(`${this.glob} is a pipe, which is read until it is closed. Remove the follow option.`);
    }
  }
}

/** Gives one key for all spellings of a path, and for its gzipped copy. */
function keyOf(path: string): string {
  return uncompressed(locationOf(path));
}
