/** Defines how a key's records merge into its row, and the two merges that keep a record as the row. */
import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import type { Key } from '../../data/stored/key.js';
import type { Accessor } from '../../plan/logical.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import type { Peeked, StateTable } from '../../state/cache/state-table.js';
import { unusable } from '../shared/aggregation.js';
import { type MergeSpec, ROWS, type TableStep } from './step.js';

/** A merge owns an entry's leading columns and its object. An entry may hold no row, as after a deletion. */
export interface Merge {
  readonly width: number;
  /** The row is equal to the record that was applied last, which saves decoding it. */
  readonly hasTakenRecord?: boolean;
  /** Brings a stored object up to date, if that is needed. */
  readonly upgrade: Upgrade | undefined;
  /** This is called first for each record. Returns false if it has rejected the record. */
  accepts(record: unknown): boolean;
  /** Makes the entry like one that has had no record. */
  reset(table: StateTable, entry: number, key: Key, isNew: boolean): void;
  /** Returns false if it has left the entry as it was. */
  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean;
  /** Makes an entry that has just been reset hold a row that was kept outside the job. */
  load(table: StateTable, entry: number, row: unknown): void;
  /** Returns the entry's row, if it has one. Later changes to the entry do not affect the result. */
  rowOf(entry: Peeked, key: Key): unknown;
  /** Whether the entry holds a row, or anything else that later records need. */
  isNeeded(table: StateTable, entry: number): boolean;
}

const SEQUENCE = 0;

/** Returns the record's sequence number, or an error message. */
export function sequenceOf(record: unknown, of: Accessor): number | string {
  const value = typeof of === 'string' ? (record as Record<string, unknown>)[of] : of(record);
  return typeof value === 'number' && !Number.isNaN(value) ? value : unusable('`sequence`', of, value);
}

/** With a sequence, a deletion leaves a tombstone with its number, so an older record cannot bring the row back. */
export class Latest implements Merge {
  readonly width: number;
  readonly upgrade: Upgrade | undefined;
  hasTakenRecord = false;
  private sequence = 0;
  private deletes = false;

  constructor(
    private readonly step: TableStep,
    private readonly spec: Extract<MergeSpec, { kind: 'latest' }>,
    private readonly context: OperatorContext,
  ) {
    this.width = spec.sequence === undefined ? 0 : 1;
    this.upgrade = context.upgradeOf(ROWS);
  }

  accepts(record: unknown): boolean {
    const { sequence: of, deleteIf } = this.spec;
    if (of !== undefined) {
      const sequence = sequenceOf(record, of);
      if (typeof sequence === 'string') {
        this.context.reject({ step: this.step.id, reason: 'decode', message: sequence, record });
        return false;
      }
      this.sequence = sequence;
    }
    this.deletes = Boolean(synchronous(deleteIf?.(record)));
    return true;
  }

  reset(table: StateTable, entry: number): void {
    table.clearObject(entry);
    if (this.width > 0) table.setColumn(entry, SEQUENCE, -Infinity);
  }

  apply(table: StateTable, entry: number, _key: Key, record: unknown): boolean {
    if (this.width > 0) {
      if (this.sequence < table.column(entry, SEQUENCE)) return false;
      table.setColumn(entry, SEQUENCE, this.sequence);
    }
    if (this.deletes) table.clearObject(entry);
    else table.setObject(entry, record);
    this.hasTakenRecord = !this.deletes;
    return true;
  }

  load(table: StateTable, entry: number, row: unknown): void {
    const sequence = this.spec.sequence && sequenceOf(row, this.spec.sequence);
    if (typeof sequence === 'string') throw new MillraceError(sequence, { record: show(row) });
    if (sequence !== undefined) table.setColumn(entry, SEQUENCE, sequence);
    table.setObject(entry, row);
  }

  rowOf(entry: Peeked): unknown {
    return entry.object;
  }

  isNeeded(table: StateTable, entry: number): boolean {
    return table.hasObject(entry) || (this.width > 0 && table.column(entry, SEQUENCE) > -Infinity);
  }
}

/** As in Paimon's partial update, a field that is null or undefined leaves the row's value alone. */
export class Patch extends Latest {
  constructor(step: TableStep, context: OperatorContext) {
    super(step, { kind: 'latest', sequence: undefined, deleteIf: undefined }, context);
  }

  override apply(table: StateTable, entry: number, _key: Key, record: unknown): boolean {
    const old = table.objectOf(entry) as Record<string, unknown> | undefined;
    const row = { ...old, ...(record as Record<string, unknown>) };
    for (const field in old) row[field] ??= old[field];
    table.setObject(entry, row);
    return true;
  }
}
