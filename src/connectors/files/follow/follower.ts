/** Reads one path for ever: each file that bears it in turn, to its end, whatever it is called by then. */
import { dirname, relative, resolve } from 'node:path';
import type { BlockRead, Undecodable } from '../../../contracts/connector.js';
import type { Block, Format } from '../../../formats/text/blocks.js';
import { isCompressed } from '../rotated-names.js';
import {
  FOLLOW_VERSION,
  type FollowPosition,
  isDistinctive,
  type Reading,
  startOf,
} from '../stored/follow-position.js';
import { GrowingFile } from './growing-file.js';
import {
  advanced,
  areAlike,
  endsBefore,
  headOf,
  holds,
  isEdited,
  passedOver,
  readingIn,
  rechecked,
} from './identity/content.js';
import { type DiskFile, isQuiet, Moved, OpenFile, QUIET_MS, stampOf } from './identity/disk-file.js';
import { type Copy, type Generation, Generations, type Surroundings } from './identity/generations.js';
import { PastFiles } from './identity/past-files.js';
import { LateLines } from './late-lines.js';
import { compressed, edited, grewInLine, lost, type Notice, readTwice, replacedByEdit } from './losses.js';
import { replacementOf } from './replacement.js';
import { Strays } from './strays.js';

export type FollowRead<Layout> = BlockRead<Block<Layout> | Notice, FollowPosition>;

/**
 * `again` means that something has changed and there is no read to show for it. `waiting` is `caught up` for a file
 * that may be half way through being written anew, and that time alone will tell about.
 */
type Step<Layout> = FollowRead<Layout> | 'again' | 'caught up' | 'waiting' | 'ended';

export interface FollowerParts<Layout> extends Surroundings {
  readonly format: Format<unknown, Layout>;
  readonly blockBytes: number;
  /** Whether a descriptor may stay open between reads, so that the file can be finished if it is deleted. */
  mayStayOpen(): boolean;
}

/** How often the files that have been finished are looked at. */
const REVIEW_MS = 1000;
/** A busy log that starts like the one before it is never quiet, so the wait for a rewrite has this bound. */
const MAX_REWRITE_MS = 30_000;
/** A write changes a file's time a moment before it changes its size. */
const WRITE_MS = 100;

export class Follower<Layout> {
  readonly past: PastFiles;
  readonly generations: Generations;
  reading: Reading;
  head: string;
  private readonly late: LateLines<Layout>;
  private readonly strays: Strays;
  private content: GrowingFile<Layout>;
  private open: OpenFile | undefined;
  /** Where the file being read was last seen. */
  private lastPath: string;
  /** What the files looked like when there was last nothing to read. */
  private idleStamp: string | undefined;
  private reviewAt = 0;
  private waitingSince: number | undefined;
  /** Whether it has caught up in this run. Before that, any number of rotations may have passed unseen. */
  private hasWatched = false;
  /** Whether all that has been read is to be compared with the file, and not only its first and last KiB. */
  private isSuspect = false;

  constructor(
    readonly path: string,
    from: FollowPosition,
    private readonly parts: FollowerParts<Layout>,
  ) {
    this.past = new PastFiles(from.past);
    this.generations = new Generations(path, resolve(dirname(path), from.target), this.past, parts);
    this.reading = from.file;
    this.head = from.head;
    this.strays = new Strays(this.generations, this.past);
    this.late = new LateLines(this.past, parts.format, parts.blockBytes);
    this.content = new GrowingFile(parts.format, parts.blockBytes);
    this.lastPath = path;
  }

  get position(): FollowPosition {
    const { reading: file, head } = this;
    const { startedMs } = this.parts;
    const target = relative(dirname(this.path), this.generations.target);
    return { version: FOLLOW_VERSION, file, head, target, startedMs, past: this.past.all };
  }

  get isOpen(): boolean {
    return this.open !== undefined;
  }

  /** The file being read, if it is in sight. */
  get file(): DiskFile | undefined {
    return this.generations.withId(this.reading.id, this.lastPath);
  }

  has(file: DiskFile): boolean {
    return file.id === this.reading.id || this.past.isDone(file) || this.past.isCopy(file);
  }

  /** Whether it has taken up or left a file since `position`, which a checkpoint should then not hold. */
  hasNewsSince({ file, past }: FollowPosition): boolean {
    return file.id !== this.reading.id || past !== this.past.all;
  }

  step(): Step<Layout> {
    try {
      if (this.past.lost.length > 0) return this.reportLostPast();
      return (performance.now() >= this.reviewAt ? this.review() : undefined) ?? this.poll();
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

  /** Checks the finished files for moves, losses and late lines. It is repeated until it has no step to give. */
  private review(): Step<Layout> | undefined {
    const { past, strays } = this;
    const step = past.all.length > 0 && (past.hasChanged() || strays.hasFolderChanged) ? this.refreshPast() : undefined;
    if (step) return step;
    const copy = strays.sortOut(this.reading);
    if (copy) return this.goOnIn(copy);
    const cut = this.late.cut((path) => this.generations.spell(path));
    if (cut?.continuesLine) return this.notice([grewInLine(cut.block.file, cut.block.line)]);
    if (cut) return { block: cut.block, position: this.position, pending: cut.pending + 1 };
    this.reviewAt = performance.now() + REVIEW_MS;
    return undefined;
  }

  private refreshPast(): Step<Layout> | undefined {
    this.generations.refreshPast(this.reading);
    return this.past.lost.length > 0 ? this.reportLostPast() : undefined;
  }

  private reportLostPast(): Step<Layout> {
    return this.notice(
      this.past.lost.splice(0).map((past) => lost(`An earlier file of ${this.path}`, past, 'is gone')),
    );
  }

  private poll(): Step<Layout> {
    const stamp = this.stamp();
    if (stamp === this.idleStamp) return 'caught up';
    const step = this.advance();
    this.idleStamp = step === 'caught up' ? stamp : undefined;
    this.hasWatched ||= step === 'caught up';
    if (step !== 'waiting') this.waitingSince = undefined;
    return step;
  }

  private stamp(): string {
    const { path, lastPath } = this;
    const stamp = stampOf(path);
    if (stamp !== '' && lastPath === path) return stamp;
    return [stamp, ...[lastPath, dirname(path), dirname(this.generations.target)].map(stampOf)].join('/');
  }

  private advance(): Step<Layout> {
    const { file, reading } = this;
    if (reading.id === '') return this.turnToNext();
    if (file === undefined && this.open === undefined) return this.recover(false);
    this.lastPath = file?.path ?? this.lastPath;
    if (file && reading.offset === 0) {
      const step = this.begin(file);
      if (step) return step;
    } else if (file?.path === this.path && this.idleStamp !== undefined && !isDistinctive(reading)) {
      // With so little read, the file may have been truncated and yet hold it all again.
      const copy = this.strays.sortOut(reading);
      if (copy) return this.goOnIn(copy);
    }
    this.open ??= new OpenFile(file!);
    return this.read(this.open, file);
  }

  /** Gives no step if the file is to be read from its start. */
  private begin(file: DiskFile): Step<Layout> | undefined {
    const { generations, reading } = this;
    // A finished file may have been gzipped, into this one, since this one was chosen.
    generations.refreshPast(startOf('', 0));
    if (this.past.isDone(file)) return this.turnTo(undefined, startOf('', reading.modifiedMs));
    const unreadable = this.past.last === undefined && reading.modifiedMs === 0 ? this.passOverUnreadable() : [];
    if (unreadable.length > 0) return this.notice(unreadable);
    // With nothing read, a truncation leaves no trace but its copy.
    const earlier = generations.unreadBefore(file, reading);
    if (earlier) return this.turnTo(earlier, startOf(earlier.id, reading.modifiedMs));
    this.content = new GrowingFile(this.parts.format, this.parts.blockBytes);

    // The last file may have come back, or have been unzipped.
    const { last } = this.past;
    if (last === undefined || last.offset === 0 || file.path !== this.path) return undefined;
    const lastPath = this.past.fileOf(last)?.path;
    if (lastPath !== undefined && generations.spell(lastPath) !== `${this.path}.gz`) return undefined;
    const { role: _, ...lastReading } = last;
    const copied = readingIn(file, lastReading);
    if (copied === undefined) return this.isBeingRewritten(file, last) ? 'waiting' : undefined;
    if (lastPath === undefined) this.past.replace(last, undefined);
    return this.goOnIn({ file: { ...file, target: generations.target }, reading: copied });
  }

  /** `found` is undefined for a file that is out of sight and still open. */
  private read(open: OpenFile, found: DiskFile | undefined): Step<Layout> {
    const file = this.describe(open);
    if (!holds(open, this.reading)) return this.recover(true);
    if (found?.path === this.path) return this.checkForEdits(open, file) ?? this.cut(open, file, 'live') ?? 'caught up';
    return this.cut(open, file, 'moved') ?? this.refreshPast() ?? this.leave(open, found);
  }

  /** The file has left the path, and its whole lines have been read. */
  private leave(open: OpenFile, found: DiskFile | undefined): Step<Layout> {
    const { generations, reading, path } = this;
    const later = generations.unread(reading, found);
    const heir = later[0]?.path === path ? later[0] : undefined;
    const replacement = replacementOf({ open, reading, found, heir }, generations);
    if (replacement === 'partial copy') return 'caught up';
    if (typeof replacement === 'object') {
      if (found) this.past.addCopy(found);
      return this.goOnIn(replacement);
    }

    // A writer goes on with a renamed file until it opens the new one, so the size is taken after that is known.
    const file = this.describe(open);
    const isZipped = found !== undefined && isCompressed(found.path) && !isCompressed(generations.target);
    if (!isZipped && later.every(({ sizeBytes }) => sizeBytes === 0)) {
      if (later.length > 0 || (found && !generations.isUnlinked)) return 'caught up';
      // Its writer may not know yet that it was moved out of the folder, or lost its link.
      if (!open.isDeleted && !isQuiet(file)) return 'waiting';
    }
    const rejects = replacement === 'edited copy' ? [replacedByEdit(path, reading)] : [];
    const last = this.cut(open, file, 'final');
    if (last) return last;
    rejects.push(...this.passOverUnreadable(this.hasWatched));
    // The next file is known to be no copy, so it must not be taken for this one come back.
    if (found === undefined && later.length > 0 && !isDistinctive(reading)) this.reading = startOf('', file.modifiedMs);
    return this.finish(found, rejects);
  }

  private describe(open: OpenFile): DiskFile {
    return open.describe(this.generations.spell(this.lastPath));
  }

  /** A file that is written to and does not grow has been edited, or only touched. */
  private checkForEdits(open: OpenFile, file: DiskFile): Step<Layout> | undefined {
    const { reading } = this;
    const hasGrown = file.sizeBytes > reading.offset + reading.unreadBytes;
    if (reading.offset === 0) return undefined;
    if (!this.isSuspect && (hasGrown || file.modifiedMs === reading.modifiedMs)) return undefined;
    const mayYetGrow = !this.isSuspect && Math.abs(Date.now() - file.modifiedMs) < WRITE_MS;
    if (mayYetGrow) return reading.unreadBytes === 0 ? 'waiting' : undefined;
    const wasEdited = isEdited(open, reading);
    if (!holds(open, reading)) return 'again';
    this.isSuspect = false;
    if (!wasEdited) return undefined;
    this.reading = rechecked(open, reading);
    return this.notice([edited(file.path, reading)]);
  }

  /** Gives no step if no whole record follows. */
  private cut(open: OpenFile, file: DiskFile, stage: 'live' | 'moved' | 'final'): Step<Layout> | undefined {
    const { reading } = this;
    const isFinal = stage === 'final';
    const read = (start: number, end: number): Buffer => open.read(start, end);
    const { cut, unreadBytes } = this.content.cut({ ...file, isFinal, read }, reading);
    const reached = cut && advanced(open, reading, cut.next, cut.block.bytes);
    // A truncation during the read would have mixed two contents.
    if (!holds(open, reading) || open.describe(file.path).sizeBytes < file.sizeBytes) return 'again';
    if (cut?.continuesLine) return this.notice([grewInLine(file.path, cut.block.line)]);

    this.reading = { ...(reached?.reading ?? reading), unreadBytes, modifiedMs: file.modifiedMs };
    this.head = reached?.head ?? this.head;
    // The files that follow a moved one have not been looked at.
    const pending = cut && cut.pending + (stage === 'live' ? 0 : 1);
    return cut && { block: cut.block, position: this.position, pending };
  }

  /** The file is gone, or no longer holds what was read from it. */
  private recover(isTruncated: boolean): Step<Layout> {
    const { generations, reading, path } = this;
    const losses = this.refreshPast();
    if (losses) return losses;
    const stamp = stampOf(dirname(generations.target));
    const copy = generations.copyOf(reading, isTruncated);
    if (copy) return this.goOnIn(copy);

    const short = generations.shortCopyOf(reading, this.head);
    const taken = isTruncated ? generations.takenCopyOf(reading) : undefined;
    const hasSuccessor = generations.unread(reading).length > 0;
    const live = generations.live();
    if (live && !short && this.isBeingRewritten(live, reading)) {
      this.isSuspect = true;
      return 'waiting';
    }
    // It may have been written anew since it was found short, or been zipped anew.
    const rewritten = live?.id === reading.id ? readingIn(live, reading) : undefined;
    if (live && rewritten) return this.goOnIn({ file: live, reading: rewritten });
    // A rotation that is under way hides files from a search.
    if (!isTruncated && this.file !== undefined) return 'again';
    if (stampOf(dirname(generations.target)) !== stamp && this.hasWaitedLessThan(QUIET_MS)) return 'waiting';

    if (short) this.past.addCopy(short);
    else if (taken) return this.finish(undefined, [readTwice(path, reading, generations.spell(taken.path))]);
    const unreadable = this.passOverUnreadable(short !== undefined && this.hasWatched);
    const isRotatedUnseen = !this.hasWatched && reading.offset > 0 && hasSuccessor && unreadable.length === 0;
    const isLost = reading.unreadBytes > 0 || (!short && (isTruncated || isRotatedUnseen));
    const how = isTruncated ? 'was truncated or overwritten' : 'is gone';
    return this.finish(undefined, isLost ? [lost(path, reading, how), ...unreadable] : unreadable);
  }

  /** Whether a file that is being written is so far the start of what was read. */
  private isBeingRewritten(file: DiskFile, reading: Reading): boolean {
    if (reading.offset === 0 || isQuiet(file)) return false;
    if (!areAlike(headOf(file), this.head) || !endsBefore(file, reading)) return false;
    return this.hasWaitedLessThan(MAX_REWRITE_MS);
  }

  private hasWaitedLessThan(timeMs: number): boolean {
    this.waitingSince ??= performance.now();
    return performance.now() - this.waitingSince < timeMs;
  }

  /** `file` is undefined if none holds what was read. */
  private finish(file: DiskFile | undefined, rejects: readonly Undecodable[]): Step<Layout> {
    const { generations, reading, past } = this;
    // Its name may be all that tells which other files are rotations, so the next is chosen while that is known.
    const [next] = file ? generations.unread(reading, file) : [];
    past.add({ ...reading, id: file?.id ?? '', unreadBytes: 0, role: 'read' }, file?.path);
    this.turnTo(next, startOf(next?.id ?? '', reading.modifiedMs));
    return rejects.length === 0 ? 'again' : this.notice(rejects);
  }

  private turnToNext(): Step<Layout> {
    const { generations, reading } = this;
    const losses = this.refreshPast();
    if (losses) return losses;
    const [next] = generations.unread(reading);
    if (next) return this.turnTo(next, startOf(next.id, reading.modifiedMs));
    // Only this split knows that its past files have been read.
    const matched = this.past.all.length > 0 ? generations.matchedIds() : undefined;
    return this.past.all.some(({ id }) => matched?.has(id)) ? 'caught up' : 'ended';
  }

  private goOnIn({ file, reading }: Copy): 'again' {
    this.turnTo(file, reading);
    this.isSuspect = file.path === this.path;
    return 'again';
  }

  private turnTo(file: Generation | undefined, reading: Reading): 'again' {
    if (file) this.generations.turnTo(file, this.reading);
    this.close();
    this.reading = reading;
    this.lastPath = file?.path ?? this.path;
    this.content = new GrowingFile(this.parts.format, this.parts.blockBytes);
    this.isSuspect = false;
    return 'again';
  }

  /** Gives a reject for each rotation that may hold unread lines, and is compressed in a form that cannot be read. */
  private passOverUnreadable(isAllRead = false): Undecodable[] {
    const { generations, reading } = this;
    const files = generations.unreadable(reading);
    const notes = files.map((file) => passedOver(file, 'unwanted'));
    for (const [index, note] of notes.entries()) this.past.add(note, files[index]!.path);
    const unread = isAllRead ? [] : files.filter((file) => file.modifiedMs > reading.modifiedMs);
    return unread.map((file) => compressed(generations.spell(file.path)));
  }

  /** What follows has not been looked at, so a notice must not pass for having caught up. */
  private notice(rejects: readonly Undecodable[]): FollowRead<Layout> {
    return { block: { rejects }, position: this.position, pending: 1 };
  }
}
