import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeValue } from '../../src/data/stored/value.js';
import { PackedValues } from '../../src/state/cache/packed-values.js';
import { RowObjects } from '../../src/state/cache/row-objects.js';

const ROWS = 40;

test('rows keep their values through packing, growing, clearing and renumbering, and give all memory back', () => {
  const change = fc.record({
    action: fc.constantFrom('pack', 'pack', 'pack', 'set', 'clear', 'renumber'),
    row: fc.nat(ROWS - 1),
    length: fc.nat(230),
  });
  const property = fc.property(fc.array(change, { minLength: 200, maxLength: 600 }), (changes) => {
    let objects = new RowObjects();
    const model = new Map<number, unknown>();
    for (const [n, { action, row, length }] of changes.entries()) {
      const text = 'é'.repeat(Math.min(length, 170));
      // The first shape's names are kept once, and the others' with each value.
      const value = [{ n, text }, { n, text }, { text, n }, { n, text: [{ n, text: '東' }, { text }] }, [n], { n }][
        n % 6
      ];
      if (action === 'renumber') {
        const old = objects;
        objects = length < 20 ? new RowObjects() : old;
        if (objects !== old) for (const kept of model.keys()) objects.adopt(kept, old, kept);
      } else if (action === 'clear') {
        objects.clear(row);
        model.delete(row);
      } else {
        if (action === 'set') objects.set(row, value, length);
        else expect(objects.pack(row, value)).toBe(true);
        model.set(row, value);
      }
    }
    for (let row = 0; row < ROWS; row++) {
      expect(objects.get(row)).toEqual(model.get(row));
      const words = new Int32Array(64);
      if (objects.packedBytesOf(row) >= 0) {
        objects.copyPacked(row, words, 0);
        expect(decodeValue(new Uint8Array(words.buffer, 0, objects.packedBytesOf(row)))).toEqual(model.get(row));
      }
      objects.clear(row);
    }
    expect(objects.sizeBytes).toBe(0);
  });
  fc.assert(property, { seed: 9, numRuns: 100 });
});

test.each([
  { a: 'x'.repeat(300) },
  { a: new Date(0) },
  Object.assign(new (class A {})(), { a: 1 }),
  { b: new Date(0) },
])('%o is not packed, and leaves the old value', (value) => {
  const objects = new RowObjects();
  objects.pack(0, { a: 1 });
  expect([objects.pack(0, value), objects.get(0)]).toEqual([false, { a: 1 }]);
});

test('packed values give their array back as they go', () => {
  const places: number[] = [];
  const packed = new PackedValues((owner, place) => {
    places[owner] = place;
  });
  for (let row = 0; row < 5000; row++) places[row] = packed.put(row, -1, { row, text: 'x'.repeat(180) });
  for (let row = 0; row < 4999; row++) packed.remove(places[row]!);
  expect(packed.words.length).toBeLessThan(5000);
  expect(packed.get(places[4999]!)).toEqual({ row: 4999, text: 'x'.repeat(180) });
});

test('the names of the usual shape take no room in each value', () => {
  const sizeWith = (name: string) => {
    const objects = new RowObjects();
    for (let row = 0; row < 100; row++) objects.pack(row, { [name]: row });
    return objects.sizeBytes;
  };
  expect(sizeWith('a'.repeat(100))).toBe(sizeWith('a'));
});
