/** Where a split begins: at a new file, or where a position of another form says that the job had got to. */
import { dirname, relative } from 'node:path';
import { endsInDigit, isCompressed } from '../rotated-names.js';
import {
  FOLLOW_VERSION,
  type FollowPosition,
  type FollowPositionVersion1,
  isDistinctive,
  type PastFile,
  type Reading,
  readingOf,
  startOf,
} from '../stored/follow-position.js';
import { headOf, passedOver, readingIn } from './identity/content.js';
import type { DiskFile } from './identity/disk-file.js';
import { Generations, isReadable, type Surroundings } from './identity/generations.js';
import { targetOf } from './identity/links.js';
import { PastFiles } from './identity/past-files.js';

export interface Beginning {
  readonly path: string;
  readonly surroundings: Surroundings;
}

/** What a split takes over from another that has read the same file, or one that this is a copy of. */
export type Inheritance = Pick<FollowPosition, 'past' | 'head'>;

/** No file has this id. */
export const GONE = '0-0';

function generationsOf({ path, surroundings }: Beginning, past = new PastFiles([])): Generations {
  return new Generations(path, targetOf(path), past, surroundings);
}

function positionOf(
  { path, surroundings: { startedMs } }: Beginning,
  file: Reading,
  { past, head }: Inheritance,
): FollowPosition {
  return { version: FOLLOW_VERSION, file, head, target: relative(dirname(path), targetOf(path)), startedMs, past };
}

/** The rotations that are older than the file `id`, or all if that is none of them. */
function olderThan(id: string, generations: Generations): DiskFile[] {
  const rotations = generations.rotations();
  const index = rotations.findIndex((file) => file.id === id);
  return index === -1 ? rotations : rotations.slice(0, index);
}

function unwanted(files: readonly DiskFile[]): PastFile[] {
  return files.map((file) => passedOver(file, 'unwanted'));
}

function unmatched(files: readonly DiskFile[], generations: Generations): DiskFile[] {
  const matched = files.length > 0 ? generations.matchedIds() : undefined;
  return files.filter((file) => !matched?.has(file.id));
}

/** Rotations that were last written to before `wantedSinceMs` are read only if the pattern matches them. */
export function firstPosition(
  beginning: Beginning,
  id: string,
  wantedSinceMs: number,
  { past, head }: Inheritance = { past: [], head: '' },
): FollowPosition {
  const generations = generationsOf(beginning);
  const old = olderThan(id, generations).filter(
    (file) => file.modifiedMs < wantedSinceMs && !past.some((known) => known.id === file.id),
  );
  // A file that has come back is recognised by its content, as a copy of it would be.
  const inherited = past.map((known) => (known.id === id ? { ...known, id: '' } : known));
  const all = [...unwanted(unmatched(old, generations)), ...inherited];
  return positionOf(beginning, startOf(id, 0), { past: all, head });
}

/** Version 1 has only the ids of past files, and none for those that have been compressed. */
export function fromVersion1(beginning: Beginning, stored: FollowPositionVersion1): FollowPosition {
  const { head, past: ids } = stored;
  const reading = readingOf(stored);
  const generations = generationsOf(beginning);
  const nearby = ids.length === 0 ? [] : [...beginning.surroundings.matches(), ...generations.inFolders()];
  const done = new Map(nearby.filter((file) => ids.includes(file.id)).map((file) => [file.id, file]));
  const own = generations.withId(reading.id, beginning.path);
  const isFound = own !== undefined;
  const isIntact = reading.offset === 0 || (isFound && readingIn(own, reading) !== undefined);
  const holder = isIntact ? undefined : generations.copyOf(reading, isFound)?.file;
  const older = new Set(olderThan(holder?.id ?? reading.id, generations).map((file) => file.id));
  // After a job has moved with its data, every id is new, and only times tell which rotations are done.
  const hasMoved = !isFound && holder?.path === beginning.path;
  // That release looked for no rotations beside a link's target, nor of a path that ends in a digit.
  const wasBlind = generations.target !== generations.location || endsInDigit(beginning.path);
  for (const file of generations.rotations()) {
    if (file.id === reading.id || file.id === holder?.id) continue;
    const isOld = file.modifiedMs <= reading.modifiedMs;
    const isZippedPast =
      isCompressed(file.path) && (isOld || ((isFound || holder !== undefined) && older.has(file.id)));
    if (isZippedPast || (isOld && (hasMoved || wasBlind) && older.has(file.id))) done.set(file.id, file);
  }
  const past = unwanted([...done.values()]);
  const moved = hasMoved ? { ...reading, id: holder.id } : reading;
  return positionOf(beginning, moved, { past, head: reading.unzippedOffset === undefined ? head : '' });
}

/** How far a path and its rotations were read without `follow`. No reading has an id. */
export interface FiniteReadings {
  own?: Reading;
  /** Whether a renaming of the path's file would have been noticed. If not, only content can show one. */
  isLocated?: boolean;
  readonly rotations: Reading[];
}

export function fromFinite(beginning: Beginning, { own, isLocated, rotations }: FiniteReadings): FollowPosition {
  const past = new PastFiles(rotations.map((reading) => ({ ...reading, role: 'read' })));
  const generations = generationsOf(beginning, past);
  generations.refreshPast(startOf('', 0));
  const copy = own && generations.findCopy(own, !isLocated && isDistinctive(own));
  const unfound = own ? { ...own, id: GONE } : startOf('', 0);
  const reading = copy ? { ...copy.reading, modifiedMs: copy.file.modifiedMs } : unfound;
  const older = olderThan(reading.id, generations).filter((file) => !past.isDone(file));
  const skipped = new Set([...unmatched(older, generations), ...older.filter((file) => !isReadable(file))]);
  const head = copy ? headOf(copy.file).slice(0, reading.unzippedOffset ?? reading.offset) : '';
  return positionOf(beginning, reading, { past: [...unwanted([...skipped]), ...past.all], head });
}
