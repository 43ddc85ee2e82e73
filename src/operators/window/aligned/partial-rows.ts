import { Key, partitionOf } from '../../../data/stored/key.js';
import { KeyTable } from '../../../state/rows/key-table.js';
import { doubleAt, entryValue, putDouble, type RunWriter } from '../../../state/stored/runs.js';
import type { Aggregation } from '../../shared/aggregation.js';

const FIRST_RECORDS = 64;

/**
 * A combiner's rows for one pane. A partial is an entry whose value is the aggregates' columns and then, for each of
 * the key's records, one double for each fold: its input, or NaN if it skips the record. So folds are not run before
 * the shuffle, where most keys have too few records to pay for an accumulator.
 */
export class PartialRows {
  readonly rows: KeyTable;
  sizeBytes = 0;
  private inputs = new Float64Array(0);
  private inputCount = 0;
  /** The row of each record whose inputs have been gathered. */
  private owners = new Int32Array(0);
  private ownerCount = 0;
  private readonly key = new Key();

  constructor(private readonly aggregation: Aggregation) {
    this.rows = new KeyTable(aggregation.width);
  }

  get gatheredBytes(): number {
    return this.inputCount * 8;
  }

  /**
   * Notes the folds' inputs from the record that was lifted last, and returns by how many bytes it has grown. Records
   * must then be added in the same order.
   */
  gather(): number {
    const { folds, inputs, taken } = this.aggregation;
    const grownBytes = this.inputCount === this.inputs.length ? this.grow() : 0;
    for (let i = 0; i < folds.length; i++) {
      const { number } = folds[i]!;
      this.inputs[this.inputCount++] = taken[number] === 0 ? Number.NaN : Number(inputs[number]);
    }
    return grownBytes;
  }

  /** Adds the columns that the aggregation has in `lifted`. */
  add(key: Key): void {
    const { aggregation, rows } = this;
    let row = rows.find(key);
    if (row < 0) {
      row = rows.insert(key);
      aggregation.clear(rows.numbers, rows.columnsOf(row));
      this.account();
    }
    aggregation.add(rows.numbers, rows.columnsOf(row));
    if (this.inputCount > 0) this.owners[this.ownerCount++] = row;
  }

  /** Writes each row to the writer of its partition, and then tells `written` which one that was. */
  write(start: number, writers: readonly RunWriter[], written: (partition: number) => void): void {
    const { rows, inputs } = this;
    const table = { slot: 0, namespace: start };
    const folds = this.aggregation.folds.length;
    const owners = this.owners.subarray(0, this.ownerCount);
    const ends = runningTotals(countsOf(owners, folds === 0 ? 0 : rows.end));
    const records = sortedBy(owners, ends);
    for (let row = 0, next = 0; row < rows.end; row++) {
      const partition = partitionOf(rows.keyOf(row, this.key).hash, writers.length);
      const writer = writers[partition]!;
      const end = folds === 0 ? 0 : ends[row]!;
      let at = rows.writeEntry(row, table, (end - next) * folds * 8, writer);
      for (; next < end; next++)
        for (let i = 0; i < folds; i++, at += 2) putDouble(writer.words, at, inputs[records[next]! * folds + i]!);
      written(partition);
    }
  }

  /** Empties it for another pane. Returns false if it is not worth keeping. */
  recycle(): boolean {
    const wasUsed = this.ownerCount * 8 >= this.owners.length;
    this.inputCount = this.ownerCount = 0;
    const isKept = wasUsed && this.rows.recycle();
    this.account();
    return isKept;
  }

  private grow(): number {
    const { inputs, owners, sizeBytes } = this;
    this.owners = new Int32Array(Math.max(owners.length * 2, FIRST_RECORDS));
    this.inputs = new Float64Array(this.owners.length * this.aggregation.folds.length);
    this.owners.set(owners);
    this.inputs.set(inputs);
    this.account();
    return this.sizeBytes - sizeBytes;
  }

  private account(): void {
    this.sizeBytes = this.rows.sizeBytes + this.inputs.length * 8 + this.owners.length * 4;
  }
}

// A counting sort. Each loop has its own function, since V8 deoptimizes a hot loop's function when it reaches the next loop.

/** Returns the rows' numbers of records, each one place later, so that their running totals are the rows' starts. */
function countsOf(owners: Int32Array, rows: number): Int32Array {
  const counts = new Int32Array(rows + 1);
  for (let n = 0; n < owners.length; n++) counts[owners[n]! + 1]!++;
  return counts;
}

function runningTotals(counts: Int32Array): Int32Array {
  for (let i = 1; i < counts.length; i++) counts[i]! += counts[i - 1]!;
  return counts;
}

/** Returns the records' numbers in the order of their rows, and turns each start into an end. */
function sortedBy(owners: Int32Array, starts: Int32Array): Int32Array {
  const records = new Int32Array(owners.length);
  for (let n = 0; n < owners.length; n++) records[starts[owners[n]!]!++] = n;
  return records;
}

/** Takes the columns of the partial at `at`, as `lift` takes those of a record. */
export function liftPartial({ lifted, last }: Aggregation, runs: Int32Array, at: number): void {
  const valueAt = entryValue(runs, at);
  for (let i = 0; i < lifted.length; i++) lifted[i] = doubleAt(runs, valueAt + i * 2);
  last.exacts = undefined;
}

const slice = new Float64Array(2048);

/** Adds the inputs that the partial at `at` has gathered to the folds' accumulators. */
export function addGathered({ folds, width }: Aggregation, folded: unknown[], runs: Int32Array, at: number): void {
  const first = entryValue(runs, at) + width * 2;
  const end = entryValue(runs, at) + (runs[at + 1]! >> 2);
  for (let i = 0; i < folds.length; i++) {
    for (let next = first + i * 2; next < end; ) {
      let count = 0;
      for (; next < end && count < slice.length; next += folds.length * 2) {
        const input = doubleAt(runs, next);
        if (!Number.isNaN(input)) slice[count++] = input;
      }
      folded[i] = folds[i]!.spec.addNumbers!(folded[i], slice, count);
    }
  }
}
