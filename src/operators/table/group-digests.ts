/**
 * A group retracts a row by recomputing what the row contributed. That goes wrong once a function has been edited, and
 * no comparison of code can tell: a constant, a param or an import may have changed. So for each `groupBy` that depends
 * on functions, a table keeps a digest: the sum of the hashes of its rows' contributions. A start recomputes the
 * digest, and rebuilds the groups if it differs from the checkpoint's.
 */

import { crc32 } from 'node:zlib';
import { hashWords, type Key } from '../../data/stored/key.js';
import { encodeValue } from '../../data/stored/value.js';
import type { GroupDigests } from '../../plan/operator.js';
import { type AggregatorSpec, accessorOf, memberOf } from '../shared/aggregates.js';
import { columnsOf, type TableStep } from './step.js';

type RowInput = (row: unknown) => unknown;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** The digests of one partition's rows. */
export class GroupDigester {
  private readonly groupings: { readonly id: string; readonly inputs: readonly RowInput[]; digest: number }[];

  constructor(table: TableStep, groupings: readonly TableStep[]) {
    // The `result` of a table's own fold makes the fields that its groups read.
    const hasComputedRows = Object.values(columnsOf(table)).some(isUsersFold);
    this.groupings = groupings.flatMap((grouping) => {
      const columns = Object.values(columnsOf(grouping));
      const computed = columns.filter((column) => isUsersFold(column) || typeof accessorOf(column) === 'function');
      const inputs = hasComputedRows ? [...grouping.key.map(field), ...columns.map(inputOf)] : computed.map(inputOf);
      return inputs.length === 0 ? [] : [{ id: grouping.id, inputs, digest: 0 }];
    });
  }

  get isNeeded(): boolean {
    return this.groupings.length > 0;
  }

  get digests(): GroupDigests {
    return new Map(this.groupings.map(({ id, digest }) => [id, digest]));
  }

  note(key: Key, before: unknown, after: unknown): void {
    for (const grouping of this.groupings) {
      const { inputs, digest } = grouping;
      grouping.digest = (digest - hashOf(inputs, key, before) + hashOf(inputs, key, after)) | 0;
    }
  }
}

function isUsersFold(column: AggregatorSpec): boolean {
  return column.kind === 'fold' && memberOf(column) === undefined;
}

function field(name: string): RowInput {
  return (row) => (row as Record<string, unknown>)[name];
}

/** Returns what an aggregate takes from a row. For a user's fold, that is the accumulator of the row alone. */
function inputOf(column: AggregatorSpec): RowInput {
  const of = accessorOf(column);
  if (of !== undefined) return typeof of === 'string' ? field(of) : of;
  return column.kind === 'fold' ? (row) => column.add(column.init(), row) : () => 0;
}

function hashOf(inputs: readonly RowInput[], key: Key, row: unknown): number {
  if (row === undefined) return 0;
  // One retry keeps a transient throw out of the digest. A repeated throw also hits the group, which reports it.
  const hash = hashInputs(inputs, row) ?? hashInputs(inputs, row) ?? 0;
  return hashWords(key.words, key.at, key.length, hash | 0);
}

function hashInputs(inputs: readonly RowInput[], row: unknown): number | undefined {
  try {
    let hash = 0;
    for (const input of inputs) hash = hashValue(input(row), hash);
    return hash;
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
