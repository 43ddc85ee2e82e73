/** The files that a split has besides the one it is reading, kept track of as they are renamed, copied and gzipped. */

import { isCompressed } from '../../rotated-names.js';
import { isDistinctive, type PastFile, type Reading } from '../../stored/follow-position.js';
import { hasHeadOf, headOf, holds, passedOver, readingIn } from './content.js';
import { type DiskFile, fileAt, unlessForbidden, withOpen } from './disk-file.js';

/** So many files are remembered after they are gone, as a copy of one may yet arrive. */
const MAX_GONE_FILES = 8;

/** Where a split's files may be. */
export interface Whereabouts {
  /** The files in its folders, and those that the pattern matches. */
  nearby(): DiskFile[];
  /** The unclaimed files that could be a copy of an earlier file. */
  unknown(): DiskFile[];
}

export class PastFiles {
  /** Where each file was last seen in this run. */
  private paths = new Map<string, string>();

  /** Files that were found gone with bytes that had not been read. The split takes them, to report them. */
  readonly lost: PastFile[] = [];

  /** The list is replaced and never changed, as positions hold it. */
  constructor(public all: readonly PastFile[]) {}

  /** The file that was finished last. */
  get last(): PastFile | undefined {
    return this.all.findLast(({ role }) => role === 'read');
  }

  /** Whether the file has been read, or is not wanted. */
  isDone({ id }: Pick<DiskFile, 'id'>): boolean {
    return this.all.some((past) => past.id === id && past.role !== 'copy');
  }

  isCopy(file: DiskFile): boolean {
    return this.all.some((past) => past.id === file.id && past.role === 'copy' && isUnchanged(file, past));
  }

  fileOf({ id }: Reading): DiskFile | undefined {
    const path = this.paths.get(id);
    const file = path === undefined ? undefined : fileAt(path);
    return file?.id === id ? file : undefined;
  }

  add(past: PastFile, path?: string): void {
    if (past.id !== '') this.forget(past.id);
    this.all = [...this.all, past];
    if (path !== undefined) this.paths.set(past.id, path);
  }

  addCopy(file: DiskFile): void {
    this.add(passedOver(file, 'copy'), file.path);
  }

  replace(past: PastFile, reading: Reading | undefined): void {
    this.all = this.all.flatMap((other) => (other !== past ? other : reading ? { ...reading, role: past.role } : []));
  }

  forget(id: string): void {
    if (this.all.some((past) => past.id === id)) this.all = this.all.filter((past) => past.id !== id);
  }

  /** Whether any file has moved or been written to, or is yet to be found in this run. */
  hasChanged(): boolean {
    return this.all.some((past) => {
      const file = this.fileOf(past);
      return file ? !isUnchanged(file, past) : past.id !== '' || past.unreadBytes > 0;
    });
  }

  /** Finds each file again, or else a copy of it. */
  refresh(whereabouts: Whereabouts): void {
    const paths = new Map<string, string>();
    const gone = new Set<PastFile>();
    let nearby: Map<string, DiskFile> | undefined;
    const search = (id: string): DiskFile | undefined => {
      nearby ??= new Map(whereabouts.nearby().map((file) => [file.id, file]));
      return nearby.get(id);
    };
    for (const past of this.all) {
      const file = past.id === '' ? undefined : (this.fileOf(past) ?? search(past.id));
      if (file && isIntact(file, past)) paths.set(past.id, file.path);
      else if (past.role === 'copy' || past.offset === 0) this.replace(past, undefined);
      else gone.add(past);
    }
    this.paths = paths;
    if (gone.size === 0) return;

    this.findCopies(gone, whereabouts.unknown());
    const { last } = this;
    const kept = [...gone].filter((past) => past === last || isDistinctive(past)).slice(-MAX_GONE_FILES);
    for (const past of gone) {
      if (!kept.includes(past)) this.replace(past, undefined);
      else if (past.id !== '' || past.unreadBytes > 0) this.replace(past, { ...past, id: '', unreadBytes: 0 });
    }
    this.lost.push(...[...gone].filter((past) => past.unreadBytes > 0));
  }

  /** Takes out of `gone` those that it finds a copy of. */
  private findCopies(gone: Set<PastFile>, files: readonly DiskFile[]): void {
    const heads = new Map(files.map((file) => [file, unlessForbidden(() => headOf(file))]));
    for (const past of gone) {
      const copies = [...heads].flatMap(([file, head]) => {
        if (head === undefined || (file.sizeBytes !== past.offset && !hasHeadOf(head, past))) return [];
        const reading = readingIn(file, past);
        return reading ? [{ file, reading }] : [];
      });
      // A longer file that starts with a lone banner line is more likely the next log.
      const copy =
        copies.find(({ reading }) => reading.unreadBytes === 0) ??
        copies.find(({ file }) => isDistinctive(past) || past.unreadBytes > 0 || isCompressed(file.path));
      if (copy === undefined) continue;
      this.forget(copy.file.id);
      this.replace(past, past.role === 'read' ? copy.reading : passedOver(copy.file, 'unwanted'));
      this.paths.set(copy.file.id, copy.file.path);
      heads.delete(copy.file);
      gone.delete(past);
    }
  }
}

function isUnchanged(file: DiskFile, past: PastFile): boolean {
  return (
    file.modifiedMs === past.modifiedMs &&
    (file.sizeBytes === past.offset || (past.role === 'read' && past.offset === 0))
  );
}

/** A file keeps its id when another is copied over it. */
function isIntact(file: DiskFile, past: PastFile): boolean {
  if (isUnchanged(file, past)) return true;
  if (past.role === 'copy') return false;
  return past.offset === 0 ? past.unreadBytes > 0 : withOpen(file, (open) => holds(open, past));
}
