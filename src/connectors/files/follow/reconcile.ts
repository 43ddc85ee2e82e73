/** Fits a checkpoint's splits to the pattern as it is spelled now, and to `follow` if they were read without it. */

import { basename } from 'node:path';
import type { SplitState } from '../../../contracts/connector.js';
import { groupBy } from '../../lists.js';
import { baseOf } from '../rotated-names.js';
import type { FileFacts } from '../stored/facts.js';
import { checkTextVersion, FILE_POSITION_VERSION, isOfFile, type TextPosition } from '../stored/file-position.js';
import {
  FOLLOW_VERSION,
  newSplitName,
  parseSplitName,
  type Reading,
  readingOf,
  type StoredFollowPosition,
} from '../stored/follow-position.js';
import { type FiniteReadings, fromFinite, fromVersion1, GONE } from './first-position.js';
import { readingIn } from './identity/content.js';
import { type DiskFile, fileAt } from './identity/disk-file.js';
import type { Surroundings } from './identity/generations.js';
import { locationOf, targetOf } from './identity/links.js';
import { rotationsOf } from './identity/rotations.js';

export type Split = SplitState<StoredFollowPosition>;

/** What was read without `follow` of one path and its rotations, which were splits of their own. */
interface FiniteFamily extends FiniteReadings {
  /** The stored split that becomes the path's. */
  index: number;
  isDone: boolean;
}

/** The files that the pattern matches, to be looked up by what a stored split knows of them. */
class Matches {
  readonly byId: ReadonlyMap<string, DiskFile>;
  private readonly paths: Set<string>;
  private readonly byPlace: ReadonlyMap<string, string>;
  private readonly byTime: ReadonlyMap<number, DiskFile[]>;
  private readonly byName: ReadonlyMap<string, DiskFile[]>;

  constructor(files: DiskFile[], storedPaths: ReadonlySet<string>) {
    this.byId = new Map(files.map((file) => [file.id, file]));
    this.paths = new Set(files.map((file) => file.path));
    const unstored = files.filter(({ path }) => !storedPaths.has(path));
    this.byPlace = new Map(unstored.map(({ path }) => [locationOf(path), path]));
    this.byTime = groupBy(unstored, ({ modifiedMs }) => Math.floor(modifiedMs));
    this.byName = groupBy(unstored, ({ path }) => basename(path));
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** A relative path may have been stored from another working folder, and then only its file tells where it was. */
  spell(path: string, reading: Reading | undefined): string {
    if (this.paths.has(path)) return path;
    const isIt = (file: DiskFile): boolean => file.id === reading?.id || (!!reading && !!readingIn(file, reading));
    const hasIt = (file: DiskFile): boolean => isIt(file) || rotationsOf(targetOf(file.path)).some(isIt);
    return this.byPlace.get(locationOf(path)) ?? this.byName.get(basename(path))?.find(hasIt)?.path ?? path;
  }

  /** The path of a file that was read at `path` without `follow`. A rotation stays with the path that it has left. */
  locate(path: string, facts: FileFacts | undefined, reading: Reading): string {
    const spelled = this.spell(path, reading);
    const there = fileAt(spelled);
    if (facts === undefined || there?.id === facts.id) return spelled;
    // A renaming keeps the id, and gzip or a move to another disk keeps the time.
    const candidates = [this.byId.get(facts.id), ...(there ? [] : (this.byTime.get(facts.modifiedMs) ?? []))];
    const file = candidates.find((each) => each && readingIn(each, reading));
    return file === undefined || baseOf(file.path) === spelled ? spelled : file.path;
  }
}

/** Whether the split was stored by a run without `follow`. */
export function isOfFiniteRun({ name, position }: SplitState<object>): boolean {
  return position === undefined ? parseSplitName(name) === undefined : !('past' in position);
}

/** Version 1 does not say when the job began, so the last write that it saw stands in. */
export function startedMsOf(stored: readonly Split[]): number | undefined {
  let latestMs: number | undefined;
  for (const split of stored) {
    if (isOfFiniteRun(split) || split.position === undefined) continue;
    const { position } = split;
    checkTextVersion(position, FOLLOW_VERSION);
    latestMs = Math.max(latestMs ?? 0, position.version === 1 ? position.modifiedMs + 1 : position.startedMs);
  }
  return latestMs;
}

/** Each open split that it returns has a position of this release, or none. */
export function reconcile(stored: readonly Split[], surroundings: Surroundings): Split[] {
  const storedPaths = new Set(stored.map(({ name }) => parseSplitName(name)?.path ?? name));
  const matches = new Matches(surroundings.matches(), storedPaths);
  const names = new Set(stored.map(({ name }) => name));
  const families = new Map<string, FiniteFamily>();

  const addFinite = (split: Split, index: number): Split => {
    const position = split.position as TextPosition | undefined;
    // The listing names a file anew if nothing has been read of it.
    if (position === undefined || !isOfFile(position)) return { ...split, isDone: true };
    checkTextVersion(position, FILE_POSITION_VERSION);
    const { version: _, file: facts, ...place } = position;
    const reading = { id: '', ...place, unreadBytes: split.isDone ? 0 : 1, modifiedMs: 0 };
    const path = matches.locate(split.name, facts, reading);
    const base = baseOf(path);
    const isRotation = base !== undefined && (matches.has(base) || storedPaths.has(baseOf(split.name) ?? ''));
    const family = families.get(isRotation ? base : path) ?? { index, rotations: [], isDone: true };
    family.isDone &&= split.isDone;
    families.set(isRotation ? base : path, family);
    if (isRotation) family.rotations.push(reading);
    else if (reading.line > (family.own?.line ?? 0)) Object.assign(family, { index, own: reading, isLocated: !!facts });
    return { name: split.name, position: undefined, isDone: true };
  };
  const respell = (split: Split): Split => {
    const { path: storedPath, firstId } = parseSplitName(split.name)!;
    const { position: from, isDone } = split;
    const path = matches.spell(storedPath, from && readingOf(from));
    const position = from?.version === 1 && !isDone ? fromVersion1({ path, surroundings }, from) : from;
    return { name: path === storedPath ? split.name : newSplitName(path, firstId, names), position, isDone };
  };

  const splits = stored.map((split, index) => (isOfFiniteRun(split) ? addFinite(split, index) : respell(split)));
  for (const [path, family] of families) {
    const { index, isDone } = family;
    const position = fromFinite({ path, surroundings }, family);
    const { file, past } = position;
    const isRenamed = file.id !== GONE && file.id !== fileAt(path)?.id;
    const isMatched = matches.has(path) || [file, ...past].some(({ id }) => matches.byId.has(id));
    // History that the pattern has left behind would hold the watermark back for ever.
    const isHistory = isDone && !isMatched && !isRenamed;
    splits[index] = { name: newSplitName(path, file.id || GONE, names), position, isDone: isHistory };
  }
  return withOneSplitPerFile(splits);
}

/** Version 1 may have read one file under two names. The split that is further on keeps it. */
function withOneSplitPerFile(splits: readonly Split[]): Split[] {
  const idOf = ({ position, isDone }: Split): string | undefined => {
    const id = position && !isDone ? readingOf(position).id : '';
    return id === '' || id === GONE ? undefined : id;
  };
  const lineOf = ({ position }: Split): number => readingOf(position!).line;
  const furthest = new Map<string | undefined, Split>();
  for (const split of splits.filter(idOf)) {
    const other = furthest.get(idOf(split));
    if (other === undefined || lineOf(split) > lineOf(other)) furthest.set(idOf(split), split);
  }
  return splits.map((split) =>
    (furthest.get(idOf(split)) ?? split) === split ? split : { name: split.name, position: undefined, isDone: true },
  );
}
