/** Tells which of the files that a pattern matches are new: no split's file under another name, nor a copy of one. */
import { dirname } from 'node:path';
import { baseOf, stemOf, stemsIn, uncompressed } from '../../rotated-names.js';
import { isDistinctive } from '../../stored/follow-position.js';
import type { Inheritance } from '../first-position.js';
import type { Follower } from '../follower.js';
import { areAlike, headOf, isPartOf, readingIn } from './content.js';
import { type DiskFile, fileAt, isQuiet, QUIET_MS } from './disk-file.js';
import { isBeingZipped } from './generations.js';
import { locationOf, targetOf } from './links.js';

/** A matching file. Its `path` is as the pattern spells it. */
interface Candidate extends DiskFile {
  /** The same file at the end of any links. */
  readonly real: DiskFile;
}

/** A split, with the stem and the folder of its target. */
interface Neighbour {
  readonly follower: Follower<unknown>;
  readonly stem: string;
  readonly folder: string;
}

export interface NewFile extends DiskFile {
  /** Set if the file starts with all that another split has read. */
  readonly inheritance?: Inheritance;
}

export class NewFiles {
  /** Whether a file has been left out that may yet show itself to be new, with no change in its folder. */
  hasDoubts = false;
  /** When each file that may be a copy was first seen. */
  private doubtedSince = new Map<string, number>();

  constructor(private readonly followers: ReadonlyMap<string, Follower<unknown>>) {}

  /** `paths` are all that the pattern matches. */
  among(paths: readonly string[]): NewFile[] {
    if (this.unclaimed(paths).length > 0) {
      // A file that seems new may be the gzip of one that a split has finished.
      for (const { past, generations, reading } of this.followers.values()) {
        if (past.hasChanged()) generations.refreshPast(reading);
      }
    }
    const candidates = this.unclaimed(paths);
    const doubtedSince = new Map<string, number>();
    const isInDoubt = ({ id }: DiskFile): boolean => {
      doubtedSince.set(id, this.doubtedSince.get(id) ?? performance.now());
      return performance.now() - doubtedSince.get(id)! < QUIET_MS;
    };
    const byStem = new Map<string, DiskFile[]>();
    for (const { real } of candidates) byStem.set(stemOf(real.path), [...(byStem.get(stemOf(real.path)) ?? []), real]);
    const splits = [...this.followers.values()].map((follower) => {
      const { target } = follower.generations;
      return { follower, stem: stemOf(target), folder: dirname(target) };
    });
    const found = candidates.flatMap((file) => (isCopyAmong(file, byStem) ? [] : judge(file, splits, isInDoubt)));
    this.hasDoubts =
      found.length < candidates.length ||
      splits.some(({ follower }) => follower.past.all.some(({ role }) => role === 'copy'));
    this.doubtedSince = doubtedSince;
    return found;
  }

  /** One name for each matching file that is no split's path, nor a rotation of one, nor a file that a split has. */
  private unclaimed(paths: readonly string[]): Candidate[] {
    const followers = [...this.followers.values()];
    const followed = new Set(
      followers.flatMap(({ path, generations }) => [path, generations.location, generations.target]),
    );
    const matched = new Set(paths);
    const isRotation = (path: string, bases: ReadonlySet<string>): boolean => {
      const base = baseOf(path);
      return base !== undefined && (followed.has(base) || bases.has(base));
    };
    const ids = new Set(followers.flatMap(({ reading, past }) => [reading, ...past.all].map(({ id }) => id)));
    const files = paths
      .filter((path) => !followed.has(path) && !isRotation(path, matched))
      .flatMap((path) => fileAt(path) ?? [])
      .filter((file) => !ids.has(file.id) || !followers.some((follower) => follower.has(file)))
      .map((file) => ({ ...file, real: { ...file, path: targetOf(file.path) } }));
    const targets = new Set(files.map(({ real }) => real.path));
    const byId = new Map<string, Candidate>();
    for (const file of files) {
      const { path } = file.real;
      if (followed.has(path) || isRotation(path, targets)) continue;
      // A link may be pointed elsewhere, so the file's own name makes the better split.
      const other = byId.get(file.id);
      if (other === undefined || (isLinked(other) && !isLinked(file))) byId.set(file.id, file);
    }
    return [...byId.values()];
  }
}

/** Gives the file if it is no copy of one that a split has. */
function judge(file: Candidate, splits: readonly Neighbour[], isInDoubt: (file: DiskFile) => boolean): NewFile[] {
  const { real } = file;
  const stems = new Set(stemsIn(real.path));
  const ownFolder = dirname(real.path);
  let head: string | undefined;
  let inheritance: Inheritance | undefined;
  for (const { follower, stem, folder } of splits) {
    if (folder !== ownFolder) continue;
    const { reading, generations } = follower;
    const isNamedSo = stems.has(stem);
    if (isNamedSo && (file.sizeBytes === 0 ? isInDoubt(file) : isCopy(real, follower))) return [];
    if (reading.offset === 0 || file.sizeBytes === 0) continue;
    head ??= headOf(file);
    if (!areAlike(head, follower.head)) continue;

    const own = follower.file;
    const isIntact = own !== undefined && readingIn(own, reading) !== undefined;
    // The split may be about to finish its file in this one.
    if (!isIntact && generations.copyOf(reading, own !== undefined)?.file.id === file.id) return [];
    const mayBeLonger = isNamedSo && (isDistinctive(reading) || isTwin(real.path, generations.target));
    const isLonger = mayBeLonger && readingIn(file, reading) !== undefined;
    // The original may be about to be truncated, or replaced by this file.
    if ((isLonger || (own && isPartOf(file, own))) && isInDoubt(file)) return [];
    if (isLonger) inheritance = { past: [{ ...reading, id: '', unreadBytes: 0, role: 'read' }], head: follower.head };
  }
  return [{ ...file, ...(inheritance && { inheritance }) }];
}

/** Notes the copy in its split, as it must not be read once the original is gone. */
function isCopy(file: DiskFile, follower: Follower<unknown>): boolean {
  if (isBeingZipped(file) && !isQuiet(file)) return true;
  const { past, generations } = follower;
  const finished = past.all.map((each) => past.fileOf(each));
  const originals = [follower.file, generations.live(), ...generations.rotations(), ...finished];
  if (!originals.some((original) => original && original.id !== file.id && isPartOf(file, original))) return false;
  past.addCopy(file);
  return true;
}

function isLinked({ path, real }: Candidate): boolean {
  return locationOf(path) !== real.path;
}

/** Whether one is the other with `.gz` added. */
function isTwin(path: string, other: string): boolean {
  return uncompressed(path) === uncompressed(other);
}

/** Whether a new file is a copy of another new one. Of two with one stem, that with the longer name is the copy. */
function isCopyAmong({ real }: Candidate, byStem: ReadonlyMap<string, readonly DiskFile[]>): boolean {
  if (real.sizeBytes === 0) return false;
  const originals = stemsIn(real.path).flatMap((stem) => byStem.get(stem) ?? []);
  return originals.some(
    (other) =>
      other.path.length < real.path.length && ((isBeingZipped(real) && !isQuiet(real)) || isPartOf(real, other)),
  );
}
