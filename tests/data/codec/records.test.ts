import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MillraceError, show } from '../../../src/base/errors.js';
import { RecordDecoder, RecordEncoder } from '../../../src/data/codec/records.js';
import { MAX_FIELDS, MAX_SHAPES } from '../../../src/data/codec/shape-table.js';
import {
  assertSame,
  HOSTILE_NAMES,
  LOSSY_VALUES,
  nested,
  Point,
  SEED,
  supportedValue,
  UNSUPPORTED_TYPES,
} from './values.js';

class Channel {
  readonly encoder = new RecordEncoder();
  readonly decoder = new RecordDecoder();

  /** Asserts that the records cross unchanged, and returns the bytes that carried them, as text without the padding of UTF-16. */
  carry(records: readonly unknown[]): string {
    const encoded = this.encoder.encode([...records, new Point()], records.length);
    const input = Buffer.alloc(8 + encoded.length).subarray(8);
    input.set(encoded);
    const carried = input.toString('latin1').replaceAll('\0', '');
    const decoded = this.decoder.decode(input, records.length);
    input.fill(0xaa);
    assertSame(decoded, records);
    return carried;
  }

  refusalOf(records: readonly unknown[]): MillraceError {
    try {
      this.encoder.encode(records, records.length);
    } catch (error) {
      if (error instanceof MillraceError) return error;
      throw error;
    }
    throw new Error('The batch was not refused.');
  }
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
    for (let batch = 0; batch < 100; batch++) channel.carry([batch]);
    expect(channel.encoder.encode([], 0).buffer.byteLength).toBeLessThan(2 ** 20);
  });

  test('hold small integers as Smis, and do not keep the text of their batch alive', () => {
    const script = `
      import { RecordDecoder, RecordEncoder } from ${JSON.stringify(import.meta.resolve('../../../src/data/codec/records.ts'))};
      const [encoder, decoder] = [new RecordEncoder(), new RecordDecoder()];
      const carry = (records) => decoder.decode(Buffer.from(encoder.encode(records, records.length)), records.length);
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
  test('is described once, whatever its fields hold', () => {
    const channel = new Channel();
    expect(channel.carry([{ price: 1, seller: { name: 'a' } }])).toContain('price');
    const prices = [1.5, null, undefined, true, 'free', '無料', 2n, [1]];
    expect(channel.carry(prices.map((price) => ({ price, seller: { name: price } })))).not.toMatch(/price|name/);
  });

  test('past the cap on shapes is spelled out each time, while earlier ones stay known', () => {
    const channel = new Channel();
    const records = Array.from({ length: MAX_SHAPES + 1 }, (_, n) => ({ [`name${n}`]: n }));
    channel.carry(records);
    expect(channel.carry(records).match(/name\d+/g)).toEqual([`name${MAX_SHAPES}`]);
  });

  test.each([MAX_FIELDS, MAX_FIELDS + 1])('of %d fields is learned only if within the cap', (fields) => {
    const channel = new Channel();
    const record = Object.fromEntries(Array.from({ length: fields }, (_, n) => [`name${n}`, n]));
    channel.carry([record]);
    expect(channel.carry([record]).includes('name0')).toBe(fields > MAX_FIELDS);
  });
});

describe('a refusal', () => {
  test.each([...UNSUPPORTED_TYPES, ...LOSSY_VALUES])('names %s, even if its fields match a shape', (what, value) => {
    const channel = new Channel();
    channel.carry([{ x: 1 }, {}]);
    expect(channel.refusalOf([{ x: 1 }, value]).problem).toContain(`${what}, found at value.`);
    const record = { x: { list: [value] } };
    const { problem, place } = channel.refusalOf([1, record]);
    expect(problem).toContain(`${what}, found at value.x.list[0].`);
    expect(place).toEqual({ record: show(record) });
  });

  test('leaves the channel working, with the shapes of the lost batch forgotten', () => {
    const channel = new Channel();
    channel.carry([{ a: 1 }]);
    channel.refusalOf([{ b: 'lost' }, new Point()]);
    channel.carry([{ c: 'kept' }, { b: 1 }, { a: 1 }]);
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
