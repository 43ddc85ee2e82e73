/** Defines how a key's records merge into its row, and the two merges that keep a record as the row. */

import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import type { Key, Scalar } from '../../data/stored/key.js';
import type { Accessor } from '../../plan/logical.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { Peeked } from '../../state/cache/peeked.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import type { AggregateChange } from '../shared/aggregate-change.js';
import { unusable } from '../shared/aggregation.js';
import { type MergeSpec, ROWS, type TableStep } from './step.js';

/** A merge owns an entry's leading columns and its object. An entry may hold no row, as after a deletion. */
export interface Merge {
  readonly width: number;
  /** Set if the record that was applied last brought the whole row with it, which saves decoding that. */
  readonly takenRow?: unknown;
  /**
   * Set if the merge has a cheaper way to make the row before a change. It is asked only if the record that was applied
   * last has changed the row. `isChanged` is false if it has not.
   */
  readonly lastChange?: { readonly isChanged: boolean; rowBefore(key: readonly Scalar[]): unknown } | undefined;
  /** Brings a stored object up to date, if that is needed. */
  readonly upgrade?: Upgrade | undefined;
  /** Set if the stored aggregates differ from the present ones. */
  readonly change?: AggregateChange | undefined;
  /** This is called first for each record. Returns false if it has rejected the record. */
  accepts(record: unknown): boolean;
  /** Makes the entry like one that has had no record. */
  reset(table: StateTable, entry: number, key: Key, isNew: boolean): void;
  /** Returns false if it has left the entry as it was. */
  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean;
  /** Makes an entry that has just been reset hold a row that was kept outside the job. */
  load?(table: StateTable, entry: number, key: Key, row: unknown): void;
  /** Returns the entry's row, if it has one. It shares no object with the entry. */
  rowOf(entry: Peeked, key: readonly Scalar[]): unknown;
  /** Whether the entry holds a row, or anything else that later records need. */
  isNeeded(table: StateTable, entry: number): boolean;
}

/** The merge of a table that can be built again from other tables' rows. Its old rows stay meanwhile, flagged as stale. */
export interface Rebuildable extends Merge {
  markStale(table: StateTable, entry: number): void;
  isStale(entry: Peeked): boolean;
}

const SEQUENCE = 0;
/** Up to here two numbers hold a bigint exactly. */
const MAX_SEQUENCE = 2n ** 106n;

/** Returns the record's sequence number, or an error message. */
export function sequenceOf(record: unknown, of: Accessor): number | bigint | string {
  const value = typeof of === 'string' ? (record as Record<string, unknown>)[of] : of(record);
  const isUsable =
    typeof value === 'bigint'
      ? value < MAX_SEQUENCE && value > -MAX_SEQUENCE
      : typeof value === 'number' && !Number.isNaN(value);
  return isUsable
    ? (value as number | bigint)
    : unusable('`sequence`', of, value, 'a number, or a bigint of up to 31 digits');
}

/** Whether a record of a change log takes its row away. */
function isRetraction(record: unknown): boolean {
  const { _kind: kind } = record as { _kind?: unknown };
  return kind === '-D' || kind === '-U';
}

/** With a sequence, a deletion leaves a tombstone with its number, so an older record cannot bring the row back. */
export class Latest implements Merge {
  readonly width: number;
  readonly upgrade: Upgrade | undefined;
  takenRow: unknown = undefined;
  /** What rounding has taken from the sequences that are bigints. */
  private readonly residues: StateTable | undefined;
  private sequence: number | bigint = 0;
  protected deletes = false;

  constructor(
    private readonly step: TableStep,
    private readonly spec: Extract<MergeSpec, { kind: 'latest' }>,
    private readonly context: OperatorContext,
  ) {
    this.width = spec.sequence === undefined ? 0 : 1;
    this.upgrade = context.upgradeOf(ROWS);
    this.residues =
      spec.sequence === undefined ? undefined : context.state.declareTable('#residues of sequences', 1, 'index');
  }

  accepts(record: unknown): boolean {
    const { sequence: of, deleteIf = isRetraction } = this.spec;
    if (of !== undefined) {
      const sequence = sequenceOf(record, of);
      if (typeof sequence === 'string') {
        this.context.reject({ step: this.step.id, reason: 'decode', message: sequence, record });
        return false;
      }
      this.sequence = sequence;
    }
    this.deletes = Boolean(synchronous(deleteIf(record)));
    return true;
  }

  reset(table: StateTable, entry: number, key: Key, isNew: boolean): void {
    table.clearObject(entry);
    if (!isNew) this.residues?.erase(key);
    if (this.width > 0) table.setColumn(entry, SEQUENCE, -Infinity);
  }

  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean {
    if (this.width > 0 && !this.advance(table, entry, key, this.sequence)) return false;
    if (this.deletes) table.clearObject(entry);
    else table.setObject(entry, record);
    this.takenRow = this.deletes ? undefined : record;
    return true;
  }

  load(table: StateTable, entry: number, key: Key, row: unknown): void {
    const sequence = this.spec.sequence && sequenceOf(row, this.spec.sequence);
    if (typeof sequence === 'string') throw new MillraceError(sequence, { record: show(row) });
    if (sequence !== undefined) this.advance(table, entry, key, sequence);
    table.setObject(entry, row);
  }

  rowOf(entry: Peeked): unknown {
    return entry.object;
  }

  isNeeded(table: StateTable, entry: number): boolean {
    return table.hasObject(entry) || (this.width > 0 && table.column(entry, SEQUENCE) > -Infinity);
  }

  /** Sets the entry's sequence, unless it has a higher one. Returns false if it has. */
  private advance(table: StateTable, entry: number, key: Key, sequence: number | bigint): boolean {
    const [stored, rounded] = [table.column(entry, SEQUENCE), Number(sequence)];
    if (rounded < stored) return false;
    const isRounded = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER && Number.isFinite(value);
    if (isRounded(rounded) || isRounded(stored)) {
      const residues = this.residues!;
      const residue = typeof sequence === 'bigint' ? Number(sequence - BigInt(rounded)) : 0;
      if (rounded === stored && residue < (residues.peek(key)?.column(0) ?? 0)) return false;
      if (residue === 0) {
        residues.erase(key);
      } else {
        const row = residues.findOrCreate(key);
        residues.setColumn(row, 0, residue);
        residues.changed(row);
      }
    }
    table.setColumn(entry, SEQUENCE, rounded);
    return true;
  }
}

/** As in Paimon's partial update, a field that is null or undefined leaves the row's value alone. */
export class Patch extends Latest {
  constructor(step: TableStep, context: OperatorContext) {
    super(step, { kind: 'latest', sequence: undefined, deleteIf: undefined }, context);
  }

  override apply(table: StateTable, entry: number, _key: Key, record: unknown): boolean {
    if (this.deletes) {
      // The row before an update is followed by the row after it, and other records' fields must outlast both.
      const isGone = (record as { _kind: unknown })._kind === '-D';
      if (isGone) table.clearObject(entry);
      return isGone;
    }
    const old = table.objectOf(entry) as Record<string, unknown> | undefined;
    const row = { ...old, ...(record as Record<string, unknown>) };
    for (const field in old) row[field] ??= old[field];
    table.setObject(entry, row);
    return true;
  }
}
