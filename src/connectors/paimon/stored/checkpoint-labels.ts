/**
 * A checkpoint label says which checkpoint a kept table's rows are from. This snapshot property is a stored format.
 *
 * A job's tables are committed one after another, in the order of their ids, so a crash can leave some a label ahead.
 * Each label therefore names the last one that all of them had, and this table's snapshot as of that.
 */
import { MillraceError } from '../../../base/errors.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';

export const LABEL_PROPERTY = 'millrace.kept';
/** Says that the table has had a label, for when other writers' snapshots have crowded the last one out. */
const KEPT_PATH = 'millrace/kept';
const VERSION = 2;

export interface CheckpointLabel {
  readonly version: number;
  readonly id: string;
  /** The ids of the tables that get it. */
  readonly tables: readonly string[];
  /** The positions of the job's sources, encoded as state is, in base 64. */
  readonly positions: string;
  readonly digest: string;
  /** The last label that all the tables had, and this table's snapshot then. Null if they did not agree on one. */
  readonly previous: { readonly id: string | null; readonly snapshot: number } | null;
}

export function labelText(label: Omit<CheckpointLabel, 'version'>): string {
  return JSON.stringify({ version: VERSION, ...label });
}

function labelIn(table: Table, { properties }: Snapshot): CheckpointLabel | undefined {
  const text = properties?.[LABEL_PROPERTY];
  const label: CheckpointLabel | undefined = text === undefined ? undefined : JSON.parse(text);
  if (label === undefined || label.version <= VERSION) return label;
  throw new MillraceError(`A later Millrace has kept a table in ${table.location}. Upgrade Millrace.`);
}

/** The label as of the latest snapshot, or the given one. Millrace's commits pass it on, but other writers' do not. */
export async function findLabel(table: Table, id?: number): Promise<CheckpointLabel | undefined> {
  const from = id ?? (await table.snapshots.latestId());
  for await (const snapshot of table.snapshots.back(from)) {
    const label = labelIn(table, snapshot);
    if (label !== undefined || (snapshot.id === from && !(await wasKept(table)))) return label;
  }
  return undefined;
}

export function wasKept({ folder }: Table): Promise<boolean> {
  return folder.store.has(KEPT_PATH);
}

/** Must be called before the first label is committed. */
export function noteKept({ folder }: Table): Promise<void> {
  return folder.store.write(KEPT_PATH, Buffer.from(JSON.stringify({ version: VERSION })));
}

/** Snapshot expiry must leave this one, which a start from the table may have to go back to. */
export async function oldestNeededByLabel(table: Table): Promise<number> {
  const label = await findLabel(table);
  return (label !== undefined && label.tables.length > 1 && label.previous?.snapshot) || Infinity;
}

export interface Standing {
  readonly id: string;
  readonly table: Table;
  readonly latest: number;
  readonly label: CheckpointLabel | undefined;
}

export interface Agreement {
  /** The id of the last label that all the tables had, or null before the first. */
  readonly id: string | null;
  /** Each table's snapshot as of that label. */
  readonly snapshots: readonly number[];
}

/** Undefined if there is none: a table was replaced, or they are not of one job. `standings` are in commit order. */
export function agreementOf(standings: readonly Standing[]): Agreement | undefined {
  const newest = standings.find(({ label }) => label !== undefined)?.label;
  const isWhole = standings.every(({ id, label }) => label?.id === newest?.id || !newest!.tables.includes(id));
  const target = newest === undefined ? null : isWhole ? newest.id : newest.previous?.id;
  if (target === undefined) return undefined;
  const members = standings.find(({ label }) => label?.id === target)?.label?.tables;
  const snapshots = standings.map(({ id, latest, label }) => {
    if (label === undefined) return target === null || members?.includes(id) === false ? latest : undefined;
    if (label.id === target) return latest;
    return label.previous?.id === target ? label.previous.snapshot : undefined;
  });
  return snapshots.includes(undefined) ? undefined : { id: target, snapshots: snapshots as number[] };
}
