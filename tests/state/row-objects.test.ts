import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeValue } from '../../src/data/stored/value.js';
import { PagePool } from '../../src/state/memory/page-pool.js';
import { ListCursor } from '../../src/state/rows/list-cursor.js';
import { ObjectFormat } from '../../src/state/rows/object-format.js';
import { RowObjects } from '../../src/state/rows/row-objects.js';
import { RowPages } from '../../src/state/rows/row-pages.js';
import { RunWriter } from '../../src/state/stored/runs.js';
import { assertSame, SEED, supportedValue } from '../data/codec/values.js';

const ROWS = 40;
const pool = new PagePool(0);

function storedFormOf(objects: RowObjects, row: number): Int32Array {
  const out = new RunWriter();
  let [at, words] = [0, 0];
  objects.store(row, out, (_, sizeBytes) => {
    words = sizeBytes / 4;
    at = out.reserve({ slot: 0, namespace: 0 }, words);
    return at;
  });
  return out.words.slice(at, at + words);
}

const decoded = (words: Int32Array): unknown => decodeValue(new Uint8Array(words.buffer));

function sampleOf(n: number, length: number): unknown {
  const text = 'é'.repeat(length ** 2 / 3);
  return [{ n, text }, { text, n }, { n, text: [{ n, text: '東' }, { text }] }, [n], { n }, text][n % 6];
}

test.each(['values', 'records'] as const)(
  '%s last through growing, clearing and renumbering, and give all memory back',
  (kind) => {
    const change = fc.record({
      action: fc.constantFrom('set', 'set', 'set', 'clear', 'renumber', 'adopt', 'reload'),
      row: fc.nat(ROWS - 1),
      length: fc.oneof(fc.nat(30), fc.nat(280)),
    });
    const property = fc.property(fc.array(change, { minLength: 200, maxLength: 600 }), (changes) => {
      const pool = new PagePool(0);
      let format = new ObjectFormat(kind);
      let objects = new RowObjects(format, pool);
      let model = new Map<number, unknown>();
      for (const [n, { action, row, length }] of changes.entries()) {
        const old = objects;
        if (action === 'clear') {
          objects.clear(row);
          model.delete(row);
        } else if (action === 'set' || length > 3) {
          objects.set(row, sampleOf(n, length));
          model.set(row, sampleOf(n, length));
        } else if (action === 'renumber') {
          const numbers = Int32Array.from({ length: ROWS }, (_, from) => (from + row) % ROWS);
          objects.renumber(numbers, ROWS);
          model = new Map([...model].map(([from, value]) => [numbers[from]!, value]));
        } else if (action === 'adopt') {
          objects = new RowObjects(format, pool);
          for (const kept of model.keys()) objects.adopt(kept, old, kept);
          old.release();
        } else {
          // Another run has given the first number to another shape.
          format = new ObjectFormat(kind);
          if (length % 2 === 0) format.encode({ other: 1 });
          objects = new RowObjects(format, pool);
          for (const kept of model.keys())
            objects.load(kept, storedFormOf(old, kept), 0, storedFormOf(old, kept).byteLength);
          old.release();
        }
        pool.trim();
      }
      for (let row = 0; row < ROWS; row++) {
        expect(objects.get(row)).toEqual(model.get(row));
        if (model.has(row)) expect(decoded(storedFormOf(objects, row))).toEqual(model.get(row));
        objects.clear(row);
      }
      expect(objects.sizeBytes).toBe(0);
    });
    fc.assert(property, { seed: 9, numRuns: 60 });
  },
);

test('any supported value is stored as it is', () => {
  const objects = new RowObjects(new ObjectFormat(), pool);
  const property = fc.property(supportedValue, (value) => {
    objects.set(0, value);
    assertSame(objects.get(0), value);
    assertSame(decoded(storedFormOf(objects, 0)), value);
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

test('lists last through appending, replacing and removing', () => {
  const change = fc.record({ action: fc.nat(3), row: fc.nat(5), index: fc.nat(20), length: fc.nat(40) });
  const property = fc.property(fc.array(change, { minLength: 300, maxLength: 600 }), (changes) => {
    const format = new ObjectFormat('lists');
    const objects = new RowObjects(format, pool);
    const model = Array.from({ length: 6 }, (): unknown[] => []);
    for (const [n, { action, row, index, length }] of changes.entries()) {
      const [list, value] = [model[row]!, sampleOf(n, length)];
      if (action < 2 || index * 2 >= list.length) {
        objects.putItem(row, format.encode(value), n, 0, 0, false);
        list.push(n, value);
        continue;
      }
      const item = objects.openList(row, new ListCursor());
      for (let i = 0; i <= index; i++) item.next();
      expect([item.stamp, item.value()]).toEqual(list.splice(index * 2, 2, ...(action === 2 ? [] : [n, value])));
      if (action === 2) item.remove();
      else objects.putItem(row, format.encode(value), n, 0, item.offset, true);
    }
    expect(model.map((_, row) => decoded(storedFormOf(objects, row)))).toEqual(model);
  });
  fc.assert(property, { seed: 9, numRuns: 40 });
});

test('a value that is refused leaves the old one', () => {
  const objects = new RowObjects(new ObjectFormat(), pool);
  objects.set(0, { a: 1 });
  for (const text of ['', 'x'.repeat(1000)])
    expect(() => objects.set(0, { text, a: new (class A {})() })).toThrow('an instance of A');
  expect(objects.get(0)).toEqual({ a: 1 });
});

test('sparse pages are given back', () => {
  const places: number[] = [];
  const pages = new RowPages(pool, (owner, place) => {
    places[owner] = place;
  });
  for (let row = 0; row < 50_000; row++) places[row] = pages.allocate(row, 50);
  for (let row = 0; row < 50_000; row++) if (row % 100 > 0) pages.free(places[row]!);
  const inUse = new Set(places.filter((_, row) => row % 100 === 0).map((place) => pages.pageOf(place)));
  expect(inUse.size).toBeLessThanOrEqual(4);
});

test('slabs go back to the system, though a value is left in each', () => {
  const pool = new PagePool(0);
  const tables = Array.from({ length: 4 }, () => new RowObjects(new ObjectFormat('records'), pool));
  const rows = Array.from({ length: 4000 }, (_, row) => row);
  for (const row of rows) for (const [n, objects] of tables.entries()) objects.set(row, sampleOf(row * 6 + n, 30));
  const fullBytes = pool.sizeBytes;
  for (const objects of tables.splice(1)) objects.release();
  pool.trim();
  expect(pool.sizeBytes).toBeLessThan(fullBytes / 2);
  const [kept] = tables;
  for (const row of rows) kept!.set(row + rows.length, row);
  expect(rows.map((row) => kept!.get(row))).toEqual(rows.map((row) => sampleOf(row * 6, 30)));
});

test('the names of fields take no room in each value', () => {
  const sizeWith = (name: string) => {
    const objects = new RowObjects(new ObjectFormat(), pool);
    for (let row = 0; row < 100; row++) objects.set(row, { [name]: row });
    return objects.sizeBytes;
  };
  expect(sizeWith('a'.repeat(100))).toBe(sizeWith('a'));
});
