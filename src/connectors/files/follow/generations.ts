/** Finds the files that have borne one path, wherever rotation has put them. It reads no records. */
import { dirname } from 'node:path';
import { type DiskFile, fileAt, filesIn, withOpen } from './disk-file.js';
import { fingerprintOf, holds, startsAlike } from './fingerprint.js';
import { type FollowPosition, startOf } from './position.js';
import { isCompressed, rotationsOf } from './rotated-names.js';

/** What a split knows of the rest of its source. */
export interface Surroundings {
  /** The files that the pattern matches now. */
  matches(): DiskFile[];
  /** Whether another split has this file, or will take it as a rotation of its path. */
  isTaken(file: DiskFile): boolean;
}

export class Generations {
  constructor(
    private readonly path: string,
    private readonly surroundings: Surroundings,
  ) {}

  /** Of the rotations from before the file `id`, only those that the pattern matches are wanted. */
  firstPosition(id: string): FollowPosition {
    const rotations = rotationsOf(this.path);
    const wanted = new Set(rotations.length > 0 ? this.surroundings.matches().map((file) => file.id) : []);
    const index = rotations.findIndex((file) => file.id === id);
    const older = index === -1 ? rotations : rotations.slice(0, index);
    const past = older.map((file) => file.id).filter((other) => !wanted.has(other));
    return startOf(id, past, Math.max(0, ...older.map((file) => file.modifiedMs)));
  }

  withId(id: string, lastPath: string): DiskFile | undefined {
    if (id === '') return undefined;
    const last = fileAt(lastPath);
    return last?.id === id ? last : this.nearby().find((file) => file.id === id);
  }

  /** The file that holds what was read up to `position`, when the one that was read no longer does. */
  copyOf(position: FollowPosition): DiskFile | undefined {
    const isFree = (file: DiskFile): boolean => this.isFree(file, position);
    const isWhole = (file: DiskFile): boolean => withOpen(file, (open) => holds(open, position));
    // Lines that are written between the copy and the truncation can be read and yet be missing from the copy.
    const isShort = (file: DiskFile): boolean =>
      file.sizeBytes < position.offset && withOpen(file, (open) => startsAlike(open, position));
    const rotations = rotationsOf(this.path).filter(isFree);
    const others = filesIn(dirname(this.path)).filter((file) => isFree(file) && file.sizeBytes >= position.offset);
    return rotations.find(isWhole) ?? others.find((file) => unlessForbidden(isWhole, file)) ?? rotations.find(isShort);
  }

  /** The files to read besides the one at `position`, oldest first. The one that bears the path comes last. */
  unread(position: FollowPosition, movedTo?: DiskFile): DiskFile[] {
    const live = fileAt(this.path);
    const rotations = rotationsOf(this.path, movedTo).filter(
      (file) => this.isFree(file, position) && !isCompressed(file.path) && !(live && isBeingCopied(live, file)),
    );
    return live && this.isFree(live, position) ? [...rotations, live] : rotations;
  }

  /** The oldest unread file, if it is older than `file`. */
  unreadBefore(file: DiskFile, position: FollowPosition): DiskFile | undefined {
    const [oldest] = this.unread(position);
    if (oldest === undefined || file.path === this.path) return oldest;
    const ids = rotationsOf(this.path).map(({ id }) => id);
    return ids.slice(0, Math.max(0, ids.indexOf(file.id))).includes(oldest.id) ? oldest : undefined;
  }

  /** Rotations that were written after `sinceMs` and compressed before they could be read. */
  compressed(position: FollowPosition, sinceMs: number): DiskFile[] {
    return rotationsOf(this.path).filter(
      (file) => isCompressed(file.path) && file.modifiedMs > sinceMs && this.isFree(file, position),
    );
  }

  /** After a job has moved with its data, every id is new, and only times tell which rotations are done. */
  olderThan(timeMs: number): string[] {
    return rotationsOf(this.path).flatMap((file) => (file.modifiedMs <= timeMs ? [file.id] : []));
  }

  stillOnDisk(ids: readonly string[]): string[] {
    const present = new Set(this.nearby().map((file) => file.id));
    return ids.filter((id) => present.has(id));
  }

  isAnyMatched(ids: readonly string[]): boolean {
    return ids.length > 0 && this.surroundings.matches().some((file) => ids.includes(file.id));
  }

  private nearby(): DiskFile[] {
    return [...filesIn(dirname(this.path)), ...this.surroundings.matches()];
  }

  private isFree(file: DiskFile, { id, past }: FollowPosition): boolean {
    return file.id !== id && !past.includes(file.id) && !this.surroundings.isTaken(file);
  }
}

/** Until the original is truncated, its copy is a part of it and must not be read too. */
function isBeingCopied(original: DiskFile, copy: DiskFile): boolean {
  if (copy.sizeBytes > original.sizeBytes) return false;
  const content = withOpen(copy, (open) => fingerprintOf(open, copy.sizeBytes));
  return withOpen(original, (open) => holds(open, content));
}

/** A folder of logs holds other owners' files too. */
function unlessForbidden(test: (file: DiskFile) => boolean, file: DiskFile): boolean {
  try {
    return test(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return false;
    throw error;
  }
}
