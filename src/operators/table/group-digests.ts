/**
 * A group retracts a row by recomputing what the row contributed. That goes wrong once a function has been edited, and
 * no comparison of code can tell: a constant, a param or an import may have changed. So for each `groupBy` that depends
 * on functions, a table keeps a digest: the sum of the hashes of its rows' contributions. A start recomputes the
 * digest, and rebuilds the groups if it differs from the checkpoint's.
 */

import { crc32 } from 'node:zlib';
import { isExact } from '../../data/decimal.js';
import { hashWords, type Key } from '../../data/stored/key.js';
import { encodeValue } from '../../data/stored/value.js';
import type { Accessor } from '../../plan/logical.js';
import type { GroupDigests } from '../../plan/operator.js';
import { lackingRowsOf } from '../../plan/operator.js';
import type { Schema } from '../../plan/stored/schema.js';
import { type AggregatorSpec, accessorOf, accessorsOf, isExactDistinct, isUsersFold } from '../shared/aggregates.js';
import { columnsOf, type GroupSpec, type TableStep } from './step.js';

type RowInput = (row: unknown) => unknown;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** The digests of one partition's rows. */
export class GroupDigester {
  private readonly groupings: { readonly id: string; readonly inputs: readonly RowInput[]; digest: number }[];

  /** Version 2 of the manifest has no trace of the rows that its groups rejected for a null, a bigint or a decimal. */
  private readonly unchecked: Set<TableStep>;
  private readonly lackingRows: string[] = [];

  constructor(table: TableStep, groupings: readonly TableStep[], stored: Schema | undefined) {
    // The options of a table's own fold or variance make the fields that its groups read.
    const hasComputedRows = Object.values(columnsOf(table)).some((column) =>
      column.kind === 'fold' ? !isExactDistinct(column) : 'isOfPopulation' in column,
    );
    this.groupings = groupings.flatMap(({ id, merge }) => {
      const { keys, window, columns } = merge as GroupSpec;
      const accessors = [
        ...keys.map(([, of]) => of),
        ...(window ? [window.time] : []),
        ...Object.values(columns).flatMap(accessorsOf),
      ];
      const inputs = [
        ...accessors.flatMap((of) => (typeof of === 'function' || hasComputedRows ? [readerOf(of)] : [])),
        ...Object.values(columns).flatMap((column) => wholeRowInputOf(column, hasComputedRows) ?? []),
      ];
      return inputs.length === 0 ? [] : [{ id, inputs, digest: 0 }];
    });
    this.unchecked = new Set(stored !== undefined && stored.reads === undefined ? groupings : []);
  }

  get isNeeded(): boolean {
    return this.groupings.length > 0;
  }

  get readsStoredRows(): boolean {
    return this.isNeeded || this.unchecked.size > 0;
  }

  get digests(): GroupDigests {
    const lacking = this.lackingRows.map((id) => [lackingRowsOf(id), 1] as const);
    return new Map([...this.groupings.map(({ id, digest }) => [id, digest] as const), ...lacking]);
  }

  noteStored(key: Key, row: unknown): void {
    this.note(key, undefined, row);
    for (const grouping of row === undefined ? [] : this.unchecked) {
      if (!Object.values(columnsOf(grouping)).some((column) => wasRejectedBy(column, row))) continue;
      this.lackingRows.push(grouping.id);
      this.unchecked.delete(grouping);
    }
  }

  note(key: Key, before: unknown, after: unknown): void {
    for (const grouping of this.groupings) {
      const { inputs, digest } = grouping;
      grouping.digest = (digest - hashOf(inputs, key, before) + hashOf(inputs, key, after)) | 0;
    }
  }
}

function readerOf(of: Accessor): RowInput {
  return typeof of === 'string' ? (row) => (row as Record<string, unknown>)[of] : of;
}

/** What a user's fold takes from a row is the accumulator of the row alone. A ranking keeps the row itself. */
function wholeRowInputOf(column: AggregatorSpec, hasComputedRows: boolean): RowInput | undefined {
  if (column.kind !== 'fold' || accessorOf(column) !== undefined) return undefined;
  if (isUsersFold(column)) return (row) => (column.where && !column.where(row) ? null : column.add(column.init(), row));
  return hasComputedRows ? (row) => row : undefined;
}

function wasRejectedBy(column: AggregatorSpec, row: unknown): boolean {
  const of = accessorOf(column);
  try {
    const value = of === undefined ? 0 : readerOf(of)(row);
    return value === null || value === undefined || (column.kind !== 'fold' && isExact(value));
  } catch {
    return false;
  }
}

function hashOf(inputs: readonly RowInput[], key: Key, row: unknown): number {
  if (row === undefined) return 0;
  // One retry keeps a transient throw out of the digest. A repeated throw also hits the group, which reports it.
  let hash = 0;
  for (const input of inputs) hash = hashInput(input, row, hash) ?? hashInput(input, row, hash) ?? hash;
  return hashWords(key.words, key.at, key.length, hash | 0);
}

function hashInput(input: RowInput, row: unknown, seed: number): number | undefined {
  try {
    return hashValue(input(row), seed);
  } catch {
    return undefined;
  }
}

function hashValue(value: unknown, seed: number): number {
  if (typeof value !== 'number') return crc32(typeof value === 'string' ? value : encodeValue(value), seed >>> 0);
  // NaN has many bit patterns, so it is replaced by one fixed number.
  double[0] = Number.isNaN(value) ? Number.MIN_VALUE : value + 0;
  return hashWords(doubleWords, 0, 2, seed | 0);
}
