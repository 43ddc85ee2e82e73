import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import { copyChanges, copyValue } from '../../src/data/rows/copy.js';
import { RowWriter } from '../../src/data/rows/row-writer.js';
import { MAX_FIELDS } from '../../src/data/rows/shapes.js';
import { MAX_SHAPES } from '../../src/data/stored/row.js';
import { BATCH_BYTES, Batch } from '../../src/mailbox/batch.js';
import { LocalChannel } from '../../src/mailbox/channel.js';
import { BloomFilter } from '../../src/sketches/bloom-filter.js';
import { ObjectFormat } from '../../src/state/rows/object-format.js';
import { channelOf } from '../mailbox/sending.js';
import {
  assertSame,
  HOSTILE_NAMES,
  LOSSY_VALUES,
  nested,
  Point,
  SEED,
  supportedValue,
  UNSUPPORTED_TYPES,
} from './codec/values.js';

class Channel {
  private readonly ends = channelOf();

  /** Asserts that the records cross unchanged. */
  carry(records: readonly unknown[]): void {
    assertSame(this.ends.carry(records), records);
  }

  /** The records before the last are fine, and must arrive. */
  refusalOf(records: readonly unknown[]): MillraceError {
    const { sender, receive } = this.ends;
    const batch = Batch.acquire();
    try {
      for (const record of records) sender.add(batch, record, 0);
    } catch (error) {
      sender.send(batch);
      assertSame(receive(), records.slice(0, -1));
      if (error instanceof MillraceError) return error;
      throw error;
    }
    throw new Error('The record was not refused.');
  }
}

/** The bytes of the records themselves, without their header. */
function textOf(writer: RowWriter, records: readonly unknown[]): string {
  writer.begin();
  for (const record of records) writer.write(record);
  return writer.bytes.toString('latin1', 0, writer.at);
}

function objectsIn(value: unknown): object[] {
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return [];
  const parts =
    value instanceof Map || value instanceof Set
      ? [...value.keys(), ...value.values()]
      : ArrayBuffer.isView(value)
        ? []
        : Object.values(value);
  return [value, ...parts.flatMap(objectsIn)];
}

describe('records', () => {
  test('of any supported value come back equal, on channels that take turns', () => {
    const sameShape = fc.record({ a: supportedValue, b: supportedValue }, { noNullPrototype: true });
    const batches = fc.array(fc.tuple(fc.nat(1), fc.array(fc.oneof(supportedValue, sameShape))), { maxLength: 5 });
    const property = fc.property(batches, (turns) => {
      const channels = [new Channel(), new Channel()];
      for (const [index, records] of turns) channels[index]!.carry(records);
    });
    fc.assert(property, { seed: SEED, numRuns: 300 });
  });

  test('with extra, missing, reordered or retyped fields are told apart', () => {
    const others = [{ a: 1, b: 2, c: 3 }, { a: 1 }, {}, { b: 2, a: 1 }, { a: '1', b: -0 }, { a: 1, b: undefined }];
    new Channel().carry([...others, new Map(), new Date(0), []].flatMap((other) => [{ a: 1, b: 2 }, other]));
  });

  test.each(HOSTILE_NAMES)('with a field named %j keep it', (name) => {
    new Channel().carry([{ [name]: 1 }, { a: 1, [name]: { [name]: null } }, { a: 1, b: 2 }]);
  });

  test.each(['a', 'ÿ', 'Ā', '\udc00'])('with strings of every length that end in %j come back equal', (last) => {
    new Channel().carry(Array.from({ length: 70 }, (_, length) => `${'x'.repeat(length)}${last}`));
  });

  test('that outgrow the buffers come back equal, and the buffers go again', () => {
    const channel = new Channel();
    const words = Array.from({ length: 20 }, (_, n) => `twelve-${10_000 + n}`);
    channel.carry(Array.from({ length: 512 }, (_, n) => ({ words, long: 'é'.repeat(n * 20), n: n / 3, m: n })));
    const writer = new RowWriter();
    textOf(writer, ['x'.repeat(2 ** 21)]);
    for (let batch = 0; batch < 100; batch++) textOf(writer, [batch]);
    expect(writer.bytes.length).toBeLessThan(2 ** 20);
  });

  test('hold small integers as Smis, and do not keep the text of their batch alive', () => {
    const script = `
      import { channelOf } from ${JSON.stringify(import.meta.resolve('../mailbox/sending.ts'))};
      const { carry } = channelOf();
      const isSmi = new Function('value', 'return %IsSmi(value)');
      const haveSameMap = new Function('a', 'b', 'return %HaveSameMap(a, b)');
      const own = { auction: 1, ts: 1.5 };
      const [seven, record] = [carry([0.5, 7])[1], carry([own])[0]];
      const batch = Array.from({ length: 512 }, (_, n) => 'x'.repeat(n % 20));
      gc();
      const before = process.memoryUsage().heapUsed;
      const kept = Array.from({ length: 2000 }, (_, n) => carry(batch)[12 + (n % 2)]);
      gc();
      const bytesEach = (process.memoryUsage().heapUsed - before) / kept.length;
      console.log(isSmi(seven), isSmi(record.auction), haveSameMap(own, record), bytesEach < 500);`;
    const flags = ['--allow-natives-syntax', '--expose-gc', '--import=tsx', '--input-type=module'];
    const env = { ...process.env, FORCE_COLOR: '0' };
    expect(execFileSync(process.execPath, [...flags, '-e', script], { encoding: 'utf8', env })).toBe(
      'true true true true\n',
    );
  });
});

describe('a shape', () => {
  test('takes no room in a row, whatever its fields hold', () => {
    const prices = [1.5, null, undefined, true, 'free', '無料', 2n, [1]];
    expect(
      textOf(
        new RowWriter(),
        prices.map((price) => ({ price, seller: { name: price } })),
      ),
    ).not.toMatch(/price|name/);
  });

  test('past the cap on shapes is spelled out each time, while earlier ones stay known', () => {
    const records = Array.from({ length: MAX_SHAPES + 1 }, (_, n) => ({ [`name${n}`]: n }));
    new Channel().carry(records);
    expect(textOf(new RowWriter(), records).match(/name\d+/g)).toEqual([`name${MAX_SHAPES}`]);
  });

  test.each([MAX_FIELDS, MAX_FIELDS + 1])('of %d fields is learned only if within the cap', (fields) => {
    const record = Object.fromEntries(Array.from({ length: fields }, (_, n) => [`name${n}`, n]));
    new Channel().carry([record]);
    expect(textOf(new RowWriter(), [record]).includes('name0')).toBe(fields > MAX_FIELDS);
  });

  test('may have very long or hostile names', () => {
    const long = Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`${n}${'東'.repeat(250)}`, n]));
    new Channel().carry([long, { ...long, ...Object.fromEntries(HOSTILE_NAMES.map((name) => [name, 1])) }]);
  });
});

test('a getter that encodes another value does not change this one', () => {
  const format = new ObjectFormat();
  const textOfRow = (value: unknown) => {
    const { bytes, at } = format.encode(value);
    return bytes.toString('latin1', 0, at);
  };
  const inner = Object.defineProperty({}, 'a', { enumerable: true, get: () => format.encode({ b: 7 }).at && 1 });
  expect(textOfRow({ b: 'text', a: inner })).toBe(textOfRow({ b: 'text', a: { a: 1 } }));
});

describe('a copy', () => {
  test('of any supported value is equal, and shares nothing that can be changed', () => {
    const property = fc.property(supportedValue, supportedValue, (value, other) => {
      const own = new Set(objectsIn(value));
      for (const copy of [copyValue(value), channelOf(true).carry([value])[0], copyChanges(value, copyValue(other))]) {
        assertSame(copy, value);
        expect(objectsIn(copy).filter((part) => own.has(part))).toEqual([]);
      }
    });
    fc.assert(property, { seed: SEED, numRuns: 500 });
  });

  test('of an instance counts towards the size of its batch', () => {
    const filter = new BloomFilter({ expected: 100_000, error: 0.01 });
    for (let i = 0; i < 20_000; i++) filter.add(i);
    expect(new LocalChannel().add(Batch.acquire(), { filter }, false)).toBeGreaterThan(BATCH_BYTES);
  });

  test('shares what no encoding could keep', () => {
    const cycle = { list: [] as unknown[] };
    cycle.list.push(cycle, cycle);
    const point = new Point();
    expect(copyValue(cycle)).toBe(cycle);
    expect(copyValue({ point }).point).toBe(point);
  });

  test('of a changed value keeps the parts that have not changed', () => {
    const before = { seen: new Set([1]), list: [{ n: 1 }] };
    const added = { n: 2 };
    const copy = copyChanges({ ...before, list: [...before.list, added] }, before) as typeof before;
    expect([copy.seen === before.seen, copy.list[0] === before.list[0], copy.list[1] === added]).toEqual([
      true,
      true,
      false,
    ]);
  });
});

describe('a refusal', () => {
  test.each([...UNSUPPORTED_TYPES, ...LOSSY_VALUES])('names %s, even if its fields match a shape', (what, value) => {
    const channel = new Channel();
    channel.carry([{ x: 1 }, {}]);
    expect(channel.refusalOf([{ x: 1 }, value]).problem).toContain(`${what}, found at value.`);
    const record = { x: { list: [value] } };
    expect(channel.refusalOf([1, record]).problem).toContain(`${what}, found at value.x.list[0].`);
  });

  test('leaves the channel working', () => {
    const channel = new Channel();
    channel.carry([{ a: 1 }]);
    channel.refusalOf([{ b: 'sent' }, new Point()]);
    channel.carry([{ c: 'kept' }, { b: 1 }, { a: 1 }]);
  });

  test('finds a symbol in a known shape', () => {
    const { problem } = new Channel().refusalOf([{ a: 1 }, { a: 1, [Symbol('b')]: 2 }]);
    expect(problem).toContain('a property named by Symbol(b)');
  });

  test('of cycles and deep nesting comes at the same depth as in state', () => {
    const channel = new Channel();
    const cycle: Record<string, unknown> = {};
    cycle.self = cycle;
    expect(channel.refusalOf([cycle]).problem).toContain('a cycle, found at value.self.');
    channel.carry([nested(200), nested(100, new Set([nested(99)]))]);
    expect(channel.refusalOf([nested(201)]).problem).toContain('200 levels');
    expect(channel.refusalOf([nested(100, new Set([nested(100)]))]).problem).toContain('200 levels');
  });
});
