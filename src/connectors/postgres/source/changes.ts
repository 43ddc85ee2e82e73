/** Turns the row messages of the log into whole rows with a `_kind`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { MillraceError, show } from '../../../base/errors.js';
import type { RowChange } from '../../../contracts/connector.js';
import { groupBy } from '../../lists.js';
import type { Connection } from '../connection.js';
import { READ_ANEW } from '../stored/position.js';
import type { Cell } from '../types.js';
import { rowsByKey, sizeOf } from './by-key.js';
import type { Relation, RowMessage, Tuple } from './pgoutput.js';
import { exactFields, type SourceTable } from './table.js';
import { type Field, RowReader } from './values.js';

export interface Change {
  readonly kind: RowChange['_kind'];
  readonly shape: Shape;
  /** Undefined where the log lacks a value. */
  readonly cells: Tuple;
  readonly xid: number;
}

const VISIBILITY_POLL_MS = 10;

/** The columns that a table or a partition had at some point in the log. */
export class Shape {
  /** Those of the log, and then the wanted ones that it lacks: generated ones, and those that were added later. */
  readonly columns: readonly string[];
  private readonly wanted: readonly number[];
  private readonly keyAt: readonly number[];
  private readonly whole: RowReader;
  private readonly deleted: RowReader;

  private constructor(
    private readonly relation: Relation,
    table: SourceTable,
    fields: readonly Field[],
  ) {
    this.columns = [...new Set([...relation.columns, ...fields].map(({ name }) => name))];
    this.wanted = fields.map(({ name }) => this.columns.indexOf(name));
    this.keyAt = table.key.map((name) => this.columns.indexOf(name));
    const identity = relation.columns.filter(({ isIdentity }) => isIdentity).map(({ name }) => name);
    if (!table.key.every((name) => identity.includes(name))) {
      throw new MillraceError(
        `The log has changes of ${table.name} from a time when its replica identity did not have its key ` +
          `${show(table.key)}. ${READ_ANEW}`,
      );
    }
    this.whole = new RowReader(fields, this.columns, true);
    this.deleted = new RowReader(
      fields.filter(({ name }) => identity.includes(name)),
      this.columns,
      true,
    );
  }

  static async of(
    connection: Connection,
    relation: Relation,
    table: SourceTable,
    declared: readonly Field[] | undefined,
  ): Promise<Shape> {
    const isUnlogged = (name: string): boolean => relation.columns.every((column) => column.name !== name);
    const generated = table.columns.filter(({ name, generated }) => generated && isUnlogged(name));
    return new Shape(relation, table, declared ?? (await exactFields(connection, [...relation.columns, ...generated])));
  }

  /** An update that changes the key is a deletion and an insertion. */
  addChanges({ isInsert, before, after }: RowMessage, xid: number, changes: Change[]): void {
    if (before !== undefined && after !== undefined) {
      const { columns } = this.relation;
      for (let i = 0; i < after.length; i++) if (after[i] === undefined && columns[i]!.isIdentity) after[i] = before[i];
    }
    const isGone = before !== undefined && (after === undefined || this.keyAt.some((i) => before[i] !== after[i]));
    if (isGone) changes.push({ kind: '-D', shape: this, cells: before, xid });
    if (after !== undefined) changes.push({ kind: isInsert || isGone ? '+I' : '+U', shape: this, cells: after, xid });
  }

  keyOf(cells: Tuple): Cell[] {
    return this.keyAt.map((i) => cells[i] as Cell);
  }

  isWhole({ kind, cells }: Change): boolean {
    if (kind !== '-D') for (const i of this.wanted) if (cells[i] === undefined) return false;
    return true;
  }

  /** The wanted columns that an insertion or an update lacks. */
  gapsOf({ cells }: Change): string[] {
    return this.wanted.flatMap((i) => (cells[i] === undefined ? [this.columns[i]!] : []));
  }

  readerOf({ kind }: Change): RowReader {
    return kind === '-D' ? this.deleted : this.whole;
  }
}

/** The log may show a commit before queries do, as while a synchronous standby is awaited. Its lock ends after that. */
export async function untilVisible(connection: Connection, xids: readonly number[]): Promise<void> {
  const held = `SELECT FROM pg_locks WHERE transactionid = ANY ($1::xid[]) AND granted AND mode = 'ExclusiveLock'`;
  while ((await connection.query(held, [`{${[...new Set(xids)]}}`])).length > 0) await sleep(VISIBILITY_POLL_MS);
}

/**
 * Takes the values that the log lacks from the table. If one has changed since, a later change brings it again. A change
 * whose row has gone stays as it is, and that row's deletion is later in the log. A dropped column is null.
 * Resolves with the size of the largest row that it has fetched.
 */
export async function fillGaps(
  connection: Connection,
  table: SourceTable,
  changes: readonly Change[],
): Promise<number> {
  let largestBytes = 0;
  const xids = changes.map(({ xid }) => xid);
  await untilVisible(connection, xids);
  for (const alike of groupBy(changes, (change) => JSON.stringify(change.shape.gapsOf(change))).values()) {
    const gaps = alike[0]!.shape.gapsOf(alike[0]!);
    const present = gaps.filter((name) => table.columns.some((column) => column.name === name));
    const keys = alike.map(({ shape, cells }) => shape.keyOf(cells));
    const found = await rowsByKey(connection, table, { key: table.key, columns: [...present, table.key[0]!] }, keys);
    for (const [i, { shape, cells }] of alike.entries()) {
      const [row] = found[i]!;
      if (row === undefined) continue;
      for (const name of gaps) cells[shape.columns.indexOf(name)] = row[present.indexOf(name)] ?? null;
      largestBytes = Math.max(largestBytes, sizeOf(row));
    }
  }
  return largestBytes;
}
