/**
 * A mark says which checkpoint a kept table's rows are those of. It is a property of the snapshot, and a stored format.
 *
 * A job's tables are committed one after another, in the order of their ids, so a crash can leave some a mark ahead.
 * Each mark therefore names the last one that all of them had, and this table's snapshot as of that.
 */
import { MillraceError } from '../../../base/errors.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';

export const MARK_PROPERTY = 'millrace.kept';
/** Says that the table has had a mark, for when other writers' snapshots have crowded the last one out. */
const KEPT_PATH = 'millrace/kept';
const VERSION = 2;

export interface Mark {
  readonly version: number;
  readonly id: string;
  /** The ids of the tables that get it. */
  readonly tables: readonly string[];
  /** The engine's own, encoded as state is, in base 64. */
  readonly positions: string;
  readonly digest: string;
  /** Null if the tables did not agree on one. */
  readonly previous: { readonly id: string | null; readonly snapshot: number } | null;
}

export function markText(mark: Omit<Mark, 'version'>): string {
  return JSON.stringify({ version: VERSION, ...mark });
}

function markIn(table: Table, { properties }: Snapshot): Mark | undefined {
  const text = properties?.[MARK_PROPERTY];
  const mark: Mark | undefined = text === undefined ? undefined : JSON.parse(text);
  if (mark === undefined || mark.version <= VERSION) return mark;
  throw new MillraceError(`A later Millrace has kept a table in ${table.location}. Upgrade Millrace.`);
}

/** That of the latest snapshot, or of the given one. Millrace's commits pass a mark on, but other writers' do not. */
export async function findMark(table: Table, id?: number): Promise<Mark | undefined> {
  const from = id ?? (await table.snapshots.latestId());
  for await (const snapshot of table.snapshots.back(from)) {
    const mark = markIn(table, snapshot);
    if (mark !== undefined || (snapshot.id === from && !(await wasKept(table)))) return mark;
  }
  return undefined;
}

export function wasKept({ folder }: Table): Promise<boolean> {
  return folder.store.has(KEPT_PATH);
}

/** Before the first mark. */
export function noteKept({ folder }: Table): Promise<void> {
  return folder.store.write(KEPT_PATH, Buffer.from(JSON.stringify({ version: VERSION })));
}

/** Snapshot expiry must leave this one, which a start from the table may have to go back to. */
export async function oldestNeededByMark(table: Table): Promise<number> {
  const mark = await findMark(table);
  return (mark !== undefined && mark.tables.length > 1 && mark.previous?.snapshot) || Infinity;
}

export interface Standing {
  readonly id: string;
  readonly table: Table;
  readonly latest: number;
  readonly mark: Mark | undefined;
}

export interface Agreement {
  /** Of the last mark that all had, or null before the first. */
  readonly id: string | null;
  /** For each table, its snapshot as of that. */
  readonly snapshots: readonly number[];
}

/** Undefined if there is none: a table has been replaced, or they are not of one job. `standings` are in commit order. */
export function agreementOf(standings: readonly Standing[]): Agreement | undefined {
  const newest = standings.find(({ mark }) => mark !== undefined)?.mark;
  const isWhole = standings.every(({ id, mark }) => mark?.id === newest?.id || !newest!.tables.includes(id));
  const target = newest === undefined ? null : isWhole ? newest.id : newest.previous?.id;
  if (target === undefined) return undefined;
  const members = standings.find(({ mark }) => mark?.id === target)?.mark?.tables;
  const snapshots = standings.map(({ id, latest, mark }) => {
    if (mark === undefined) return target === null || members?.includes(id) === false ? latest : undefined;
    if (mark.id === target) return latest;
    return mark.previous?.id === target ? mark.previous.snapshot : undefined;
  });
  return snapshots.includes(undefined) ? undefined : { id: target, snapshots: snapshots as number[] };
}
