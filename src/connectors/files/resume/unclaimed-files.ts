import { stemOf, stemsIn } from '../rotated-names.js';
import { type FoundFile, inodeAt } from './distinct-files.js';
import { plainNameOf } from './stored-split.js';

/** The files that no stored split has claimed, indexed by inode, id, name and content so that no look-up scans them. */
export class UnclaimedFiles {
  private readonly keys = new Map<FoundFile, string[]>();
  private readonly byKey = new Map<string, Set<FoundFile>>();
  private readonly claimed = new Map<string, FoundFile>();

  constructor(files: readonly FoundFile[]) {
    for (const file of files) {
      for (const { name, inode, facts } of file.twin ? [file, file.twin] : [file]) {
        const plain = plainNameOf(name);
        this.index(file, [`inode ${inode}`, `id ${facts.id}`, `name ${plain}`, `time ${facts.modifiedMs} ${plain}`]);
      }
    }
  }

  get all(): FoundFile[] {
    return [...this.keys.keys()];
  }

  /** The files that the paths lead to now. */
  at(paths: readonly string[]): FoundFile[] {
    return this.keys.size === 0 ? [] : paths.flatMap((path) => [...this.with(`inode ${inodeAt(path)}`)]);
  }

  claimedAt(path: string): FoundFile | undefined {
    return this.claimed.get(inodeAt(path) ?? '');
  }

  withId(id: string): Iterable<FoundFile> {
    return this.with(`id ${id}`);
  }

  /** The files with the file name of `path` and, if it is given, that time. */
  namedLike(path: string, modifiedMs?: number): Iterable<FoundFile> {
    const name = plainNameOf(path);
    return this.with(modifiedMs === undefined ? `name ${name}` : `time ${modifiedMs} ${name}`);
  }

  /** Makes a file known to `withContent` and `namedAfter`, whose keys cost too much to give to every file. */
  indexClosely(file: FoundFile, contentKeys: readonly string[]): void {
    const stems = stemsIn(file.facts.path).map((stem) => `stem ${stem}`);
    this.index(file, [...contentKeys.map((key) => `content ${key}`), ...stems]);
  }

  /** The files beside `path` that are named as a rotation or a copy of it would be. */
  namedAfter(path: string): Iterable<FoundFile> {
    return this.with(`stem ${stemOf(path)}`);
  }

  *withContent(keys: readonly string[]): Iterable<FoundFile> {
    for (const key of keys) yield* this.with(`content ${key}`);
  }

  claim(file: FoundFile): void {
    for (const key of this.keys.get(file)!) this.byKey.get(key)!.delete(file);
    this.keys.delete(file);
    for (const { inode } of [file, file.twin ?? file]) this.claimed.set(inode, file);
  }

  private with(key: string): Iterable<FoundFile> {
    return this.byKey.get(key) ?? [];
  }

  private index(file: FoundFile, keys: readonly string[]): void {
    this.keys.set(file, [...(this.keys.get(file) ?? []), ...keys]);
    for (const key of keys) this.byKey.set(key, (this.byKey.get(key) ?? new Set()).add(file));
  }
}
