import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeKey, Key, KeyReader } from '../../../src/data/stored/key.js';
import { alignedWindowsOf } from '../../../src/operators/window/aligned/bounds.js';
import { Combiner } from '../../../src/operators/window/aligned/combiner.js';
import { doubleAt, entryKey, entryValue, nextEntry, runsIn } from '../../../src/state/stored/runs.js';

const columns = { total: { kind: 'sum', of: 'value' } } as const;
const seconds = alignedWindowsOf({ kind: 'tumbling', sizeMs: 1000, offsetMs: 0 })!;

test('in tables large enough for adds to be held back, each sum is that of its records in their order', () => {
  const record = fc.record({
    id: fc.integer({ min: 0, max: 299 }).map((n) => (n === 150 ? 'long'.repeat(3000) : n % 3)),
    value: fc.integer().map((n) => n / 7),
    time: fc.constantFrom(0, 0, 0, 1000),
  });
  const property = fc.property(fc.array(record, { minLength: 300, maxLength: 600 }), (drawn) => {
    const fillers = Array.from({ length: 6000 }, (_, n) => ({ id: n >> 1, value: 0, time: (n % 2) * 1000 }));
    const [sums, expected] = [new Map<string, number>(), new Map<string, number>()];
    const send = (_: number, runs: Int32Array) => {
      for (const { start, end, namespace } of runsIn(runs)) {
        for (let at = start; at < end; at = nextEntry(runs, at)) {
          sums.set(
            `${namespace} ${decodeKey(entryKey(runs, at, new Key()), [])}`,
            doubleAt(runs, entryValue(runs, at)),
          );
        }
      }
    };
    const combiner = new Combiner(columns, seconds, { partitions: 2, limitBytes: Infinity, send });
    const keys = new KeyReader(['id']);
    for (const each of [...fillers, ...drawn]) {
      keys.read(each);
      keys.key.hash = keys.hash();
      combiner.add(each, keys.key, each);
      expected.set(`${each.time} ${each.id}`, (expected.get(`${each.time} ${each.id}`) ?? 0) + each.value);
    }
    combiner.flush(Infinity);
    expect([...expected].filter(([name, sum]) => sums.get(name) !== sum).length).toBe(0);
  });
  fc.assert(property, { seed: 3, numRuns: 20, endOnFailure: true });
});
