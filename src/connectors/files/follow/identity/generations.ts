/** Finds the files that have borne one path, wherever rotation or a link has put them. It reads no records. */
import { basename, dirname, join } from 'node:path';
import { endsInDigit, isCompressed, isNamedAfter, uncompressed } from '../../rotated-names.js';
import { isDistinctive, type Reading } from '../../stored/follow-position.js';
import { areAlike, endsBefore, headOf, isGzipFile, isPartOf, passedOver, readingIn } from './content.js';
import { type DiskFile, fileAt, filesIn, unlessForbidden } from './disk-file.js';
import { isLink, locationOf, targetOf, targetsBetween } from './links.js';
import type { PastFiles } from './past-files.js';
import { rotationsOf } from './rotations.js';

/** What a split knows of the rest of its source. */
export interface Surroundings {
  /** The files that the pattern matches now. */
  matches(): DiskFile[];
  /** Whether another split has this file, or will take it as its path or a rotation of that. */
  isTaken(file: DiskFile): boolean;
  /** When the job first followed its pattern. */
  readonly startedMs: number;
}

/** A file, and the target that the path had when this file bore it. */
export interface Generation extends DiskFile {
  readonly target: string;
}

/** A file that starts with all that has been read of another, and the same place in it. */
export interface Copy {
  readonly file: Generation;
  readonly reading: Reading;
}

/** A copy that is older than this when its file is truncated is a backup, and no rotation. */
const MAX_COPY_LEAD_MS = 60_000;

export class Generations {
  readonly location: string;

  constructor(
    private readonly path: string,
    /** Where the path led when the current file bore it. A link may lead elsewhere by now. */
    public target: string,
    private readonly past: PastFiles,
    private readonly surroundings: Surroundings,
  ) {
    this.location = locationOf(path);
  }

  /** The file that bears the path now. */
  live(): Generation | undefined {
    const file = fileAt(this.path);
    return file && { ...file, target: targetOf(this.path) };
  }

  /** Whether the path was a link, and that has been removed. */
  get isUnlinked(): boolean {
    return this.target !== this.location && !isLink(this.path) && fileAt(this.path) === undefined;
  }

  /** A file's path as the user would spell it. */
  spell(path: string): string {
    return dirname(path) === dirname(this.location) ? join(dirname(this.path), basename(path)) : path;
  }

  withId(id: string, lastPath: string): DiskFile | undefined {
    if (id === '') return undefined;
    const isIt = (file: DiskFile | undefined): boolean => file?.id === id;
    for (const path of new Set([this.path, lastPath])) {
      const file = fileAt(path);
      if (isIt(file)) return file;
    }
    return this.inFolders().find(isIt) ?? this.surroundings.matches().find(isIt);
  }

  /** Oldest first. Under an earlier target of a link, they include the file that bears that target's name. */
  rotations(movedTo?: DiskFile): Generation[] {
    const { target, location } = this;
    const now = this.isUnlinked ? target : targetOf(this.path);
    const targets = now === target ? [target] : [target, ...targetsBetween(target, now), now];
    const families = targets.map((each) => {
      const own = each === now && !this.isUnlinked ? undefined : (fileAt(each) ?? fileAt(`${each}.gz`));
      const files = [...rotationsOf(each, each === target ? movedTo : undefined), ...(own ? [own] : [])];
      return files.map((file) => ({ ...file, target: each }));
    });
    // A link may be named as the base of its targets, as `app.log` is for `app.log.20260131`.
    const besideLink = targets.includes(location) ? [] : rotationsOf(location).map((file) => ({ ...file, target }));
    const liveId = fileAt(this.path)?.id;
    const byId = new Map([...besideLink, ...families.flat()].map((file) => [file.id, file]));
    return [...byId.values()].filter((file) => file.id !== liveId);
  }

  /** The files to read besides the one at `reading`, oldest first. The one that bears the path comes last. */
  unread(reading: Reading, movedTo?: DiskFile): Generation[] {
    const live = this.live();
    const rotations = this.readableRotations(reading, movedTo).filter((file) => !(live && isBeingCopied(live, file)));
    return live && this.isFree(live, reading) ? [...rotations, live] : rotations;
  }

  /** The oldest unread file, if it is older than `file`. */
  unreadBefore(file: DiskFile, reading: Reading): Generation | undefined {
    const [oldest] = this.unread(reading);
    if (oldest === undefined || file.path === this.path) return oldest;
    const ids = this.rotations().map(({ id }) => id);
    return ids.slice(0, Math.max(0, ids.indexOf(file.id))).includes(oldest.id) ? oldest : undefined;
  }

  readableRotations(reading: Reading, movedTo?: DiskFile): Generation[] {
    return this.unknownRotations(reading, movedTo).filter((file) => isReadable(file) && !isBeingZipped(file));
  }

  /** The rotations that the split has neither read nor passed over. */
  private unknownRotations(reading: Reading, movedTo?: DiskFile): Generation[] {
    const files = this.rotations(movedTo).filter(
      (file) =>
        this.isFree(file, reading) &&
        !this.past.isCopy(file) &&
        // What a link's new target held before the job began is not the split's.
        (file.target === this.target || file.modifiedMs >= this.surroundings.startedMs),
    );
    if (files.length === 0 || movedTo !== undefined || !endsInDigit(this.target)) return files;
    const matched = this.matchedIds();
    return files.filter((file) => !matched.has(file.id));
  }

  /** Rotations that are compressed in a form that cannot be read. */
  unreadable(reading: Reading): DiskFile[] {
    return this.unknownRotations(reading).filter((file) => !isReadable(file) && !isBeingZipped(file));
  }

  /**
   * The file that holds what was read, when the one that was read no longer does. A copy that is made before a
   * truncation may have any name. After a deletion, another file that starts alike is more likely a file of its own.
   */
  copyOf(reading: Reading, isTruncated: boolean): Copy | undefined {
    return this.findCopy(reading, isTruncated || isDistinctive(reading));
  }

  /** Without `mayHaveAnyName`, only the files that are named after the path are opened. */
  findCopy(reading: Reading, mayHaveAnyName: boolean): Copy | undefined {
    const { target } = this;
    const copyIn = (file: Generation | undefined): Copy | undefined => {
      const found = file && this.isFree(file, reading) && unlessForbidden(() => readingIn(file, reading));
      return found && !isBeingZipped(file) ? { file, reading: found } : undefined;
    };
    const live = copyIn(this.live());
    for (const file of this.rotations()) {
      const copy = copyIn(file);
      const isSpare =
        copy && live && (isDistinctive(reading) ? isPartOf(file, live.file) : isBeingCopied(live.file, file));
      if (copy && !isSpare) return copy;
    }
    if (live) return live;
    const isNamedSo = (name: string): boolean => isNamedAfter(name, basename(target));
    for (const file of mayHaveAnyName ? this.inFolders() : filesIn(dirname(target), isNamedSo)) {
      const copy = copyIn({ ...file, target });
      if (copy) return copy;
    }
    return undefined;
  }

  /** Lines that are written between a copy and the truncation can be read, and yet be missing from the copy. */
  shortCopyOf(reading: Reading, head: string): DiskFile | undefined {
    const named = this.inFolders().filter((file) => file.path !== this.target && isNamedAfter(file.path, this.target));
    const isShort = (file: DiskFile): boolean => {
      if (file.modifiedMs < reading.modifiedMs - MAX_COPY_LEAD_MS) return false;
      const found = headOf(file);
      return found !== '' && head !== '' && areAlike(found, head) && endsBefore(file, reading);
    };
    return named.find((file) => this.isFree(file, reading) && unlessForbidden(() => isShort(file)));
  }

  /** A copy of what was read that another split has taken for a file of its own. */
  takenCopyOf(reading: Reading): DiskFile | undefined {
    return this.inFolders().find((file) => this.surroundings.isTaken(file) && readingIn(file, reading));
  }

  /** Switches to `file`. `from` is the position in the file that is being left. */
  turnTo(file: Generation, from: Reading): void {
    if (file.target !== this.target) {
      const older = rotationsOf(file.target).filter((other) => other.modifiedMs < this.surroundings.startedMs);
      for (const other of older) {
        if (other.id !== file.id && this.isFree(other, from)) this.past.add(passedOver(other, 'unwanted'), other.path);
      }
    }
    this.past.forget(file.id);
    this.target = file.target;
  }

  refreshPast(reading: Reading): void {
    this.past.refresh({
      nearby: () => [...this.surroundings.matches(), ...this.inFolders()],
      unknown: () => {
        const liveId = fileAt(this.path)?.id;
        const mayBeCopy = (name: string): boolean => isCompressed(name) || isNamedAfter(name, basename(this.target));
        const files = new Map([...this.rotations(), ...this.inFolders(mayBeCopy)].map((file) => [file.id, file]));
        return [...files.values()].filter(
          (file) => file.id !== liveId && this.isFree(file, reading) && !unlessForbidden(() => isBeingZipped(file)),
        );
      },
    });
  }

  matchedIds(): Set<string> {
    return new Set(this.surroundings.matches().map((file) => file.id));
  }

  /** The files beside the path and beside its targets. */
  inFolders(isWanted?: (name: string) => boolean): DiskFile[] {
    const folders = new Set([this.target, targetOf(this.path), this.location].map((path) => dirname(path)));
    return [...folders].flatMap((folder) => filesIn(folder, isWanted));
  }

  private isFree(file: DiskFile, { id }: Reading): boolean {
    return file.id !== id && !this.past.isDone(file) && !this.surroundings.isTaken(file);
  }
}

export function isReadable(file: DiskFile): boolean {
  return !isCompressed(file.path) || isGzipFile(file);
}

/** A compressor removes the plain file last. */
export function isBeingZipped(file: DiskFile): boolean {
  const plain = isCompressed(file.path) ? fileAt(uncompressed(file.path)) : undefined;
  return plain !== undefined && (!isGzipFile(file) || areAlike(headOf(file), headOf(plain)));
}

/** Until the original is truncated, its copy is a part of it and must not be read too. No copy is the older file. */
export function isBeingCopied(original: DiskFile, copy: DiskFile): boolean {
  return copy.bornMs >= original.bornMs && isPartOf(copy, original);
}
