/** Holds a source's stored splits against the table as it is, and against the options that the source has this time. */

import { MillraceError } from '../../../base/errors.js';
import type { SplitState } from '../../../contracts/connector.js';
import { checkVersion } from '../../stored-version.js';
import { checkFollowable, type Position, READ_ANEW } from '../read/reader.js';
import { leastVisibleLevel } from '../read/scan.js';
import type { Table } from '../table.js';
import type { FollowOptions } from '../types.js';

export const POSITION_VERSION = 2;

/** This is a stored format. */
export interface StoredPosition extends Position {
  readonly version: number;
  /** Tells the table from one that has taken its place. Version 1 lacks it. */
  readonly tableCreatedMs?: number | undefined;
}

export type Split = SplitState<StoredPosition>;

export interface Resumed {
  readonly table: Table;
  readonly createdMs: number | undefined;
  /** The snapshot whose rows the splits began with. */
  readonly start: number;
}

export function checkPosition({ table, createdMs }: Resumed, position: StoredPosition | undefined): void {
  if (position === undefined || position.version === 1) return;
  checkVersion('a position in a Paimon table', position.version, POSITION_VERSION);
  if (position.tableCreatedMs === createdMs) return;
  throw new MillraceError(
    `The table ${table.location} has been replaced: the source's position is in one that was created at another ` +
      `time. ${READ_ANEW}`,
  );
}

/** Throws if a source that does not follow has read another snapshot than its options ask for. */
export async function checkUpToDate(
  { table, start }: Resumed,
  isFinished: boolean,
  { snapshot, at }: Partial<FollowOptions>,
): Promise<void> {
  const { snapshots, location } = table;
  if (snapshot !== undefined && snapshot !== start) {
    throw new MillraceError(
      `The source has read snapshot ${start} of the table ${location}, and asks for snapshot ${snapshot}. ${READ_ANEW}`,
    );
  }
  if (snapshot !== undefined || !isFinished) return;
  const wanted = at === undefined ? await snapshots.latestId() : await snapshots.idAt(at);
  // Once the snapshots of that time have expired, nothing says that another was meant.
  if (at !== undefined && wanted < (await snapshots.earliestId())) return;
  if (await hasSameRows(table, start, wanted)) return;
  throw new MillraceError(
    `The source has finished reading snapshot ${start} of the table ${location}, which has other rows at snapshot ` +
      `${wanted}. To read the changes, give it \`follow: true\`. To go on without them, give it \`snapshot: ${start}\`. ` +
      READ_ANEW,
  );
}

/** False also where expired snapshots leave it open. Some tables show their new rows at a compaction. */
async function hasSameRows(table: Table, from: number, to: number): Promise<boolean> {
  const mayDeleteUncounted = table.schema.isAppendOnly && table.schema.options.flag('deletion-vectors.enabled');
  let unchanged = 0;
  for await (const { commitKind, deltaRecordCount } of table.snapshots.back(to, from + 1)) {
    const isEmpty = commitKind === 'APPEND' && deltaRecordCount === 0 && !mayDeleteUncounted;
    if (!isEmpty && commitKind !== 'ANALYZE' && (commitKind !== 'COMPACT' || leastVisibleLevel(table, false) > 0))
      break;
    unchanged++;
  }
  return unchanged === to - from;
}

/** Resumes the splits of a source that follows. One that ended before `until` is opened again where it ended. */
export async function followedOn(resumed: Resumed, splits: readonly Split[], until: number): Promise<Split[]> {
  const { table, start, createdMs } = resumed;
  checkFollowable(table);
  if (until < (await table.snapshots.earliestId())) return [...splits];
  const isInRows = ({ position }: Split): boolean => position === undefined || position.tree !== undefined;
  if (until > start && splits.some((split) => split.isDone && isInRows(split))) await checkNothingRepeats(resumed);
  const afterRows = { version: POSITION_VERSION, tableCreatedMs: createdMs, snapshot: start + 1, rows: 0 };
  return splits.map((split) => {
    const position = isInRows(split) ? { ...afterRows, deltaList: split.position?.deltaList } : split.position!;
    return split.isDone && position.snapshot <= until ? { ...split, position, isDone: false } : split;
  });
}

/** A read that does not follow includes rows whose changelog a later compaction writes, or lacks some that none does. */
async function checkNothingRepeats({ table, start }: Resumed): Promise<void> {
  const [followed, read] = [leastVisibleLevel(table, true), leastVisibleLevel(table, false)];
  if (followed === read) return;
  const least = Math.max(followed, read);
  if ((await table.contentsAt(start)).files.every(({ _FILE }) => _FILE._LEVEL >= least)) return;
  throw new MillraceError(
    `The source has read snapshot ${start} of the table ${table.location}, and the changelog that follows it would ` +
      `${followed > read ? 'repeat some of those rows' : 'lack the rows that were not compacted then'}. ${READ_ANEW}`,
  );
}
