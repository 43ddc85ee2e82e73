import { ok, strictEqual } from 'node:assert';
import type { Bench } from 'tinybench';
import { Bitmap, Bitmap64, BloomFilter, HyperLogLog } from '../../src/sketches/index.js';
import { addChecked, BATCH_RECORDS } from './task.js';

/** A sketch is replaced once it has this many members, so that the cost of growing is part of every figure. */
const MEMBERS = 2048 * BATCH_RECORDS;

interface Case<Member, Sketch> {
  readonly name: string;
  readonly memberOf: (n: number) => Member;
  readonly create: () => Sketch;
  readonly check: (sketch: Sketch, members: readonly Member[]) => void;
}

/** Distinct for every 32-bit `n`. */
const scattered = (n: number): number => Math.imul(n, 0x9e3779b1) >>> 0;
/** Parsed, so that it is flat, as it is when it comes from a source. */
const text = (n: number): string => JSON.parse(`"user-${n}"`);

/** Adds a million distinct members. A figure of 25 ns is 40 million adds a second. */
export function addSketchTasks(bench: Bench): void {
  const exact = (sketch: { size: number }, { length }: readonly unknown[]): void => strictEqual(sketch.size, length);
  const bitmap = { create: () => new Bitmap(), check: exact };
  const bitmap64 = { create: () => new Bitmap64(), check: exact };
  const hyperLogLog = {
    create: () => new HyperLogLog(),
    check: ({ size }: HyperLogLog, { length }: readonly unknown[]) => ok(Math.abs(size / length - 1) < 0.04),
  };
  const bloom = {
    create: () => new BloomFilter({ expected: MEMBERS, error: 0.01 }),
    check: (filter: BloomFilter, members: readonly (number | string)[]) => ok(members.every((one) => filter.has(one))),
  };
  addAdding(bench, { name: 'Bitmap, ascending ids', memberOf: (n) => n, ...bitmap });
  addAdding(bench, { name: 'Bitmap, scattered ids', memberOf: scattered, ...bitmap });
  addAdding(bench, { name: 'Bitmap64, ascending numbers', memberOf: (n) => 2 ** 40 + n, ...bitmap64 });
  addAdding(bench, { name: 'Bitmap64, scattered bigints', memberOf: (n) => BigInt(scattered(n)) << 32n, ...bitmap64 });
  addAdding(bench, { name: 'HyperLogLog, integers', memberOf: (n) => n, ...hyperLogLog });
  addAdding(bench, { name: 'HyperLogLog, strings', memberOf: text, ...hyperLogLog });
  addAdding(bench, { name: 'BloomFilter, integers', memberOf: (n) => n, ...bloom });
  addAdding(bench, { name: 'BloomFilter, strings', memberOf: text, ...bloom });
}

function addAdding<Member, Sketch extends { add(member: Member): unknown }>(
  bench: Bench,
  { name, memberOf, create, check }: Case<Member, Sketch>,
): void {
  const members = Array.from({ length: MEMBERS }, (_, n) => memberOf(n));
  let sketch = create();
  let added = 0;
  const addBatch = (): number => {
    if (added === MEMBERS) {
      sketch = create();
      added = 0;
    }
    for (const end = added + BATCH_RECORDS; added < end; added++) sketch.add(members[added]!);
    return added;
  };
  addChecked(bench, `sketches: add to ${name}`, addBatch, (count) => check(sketch, members.slice(0, count)));
}
