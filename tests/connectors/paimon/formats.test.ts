/** Paimon's files have no checksums, so a disk's damage reaches the code that parses them. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import avro from 'avsc';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MillraceError } from '../../../src/base/errors.js';
import { deserializeRow, serializeRow } from '../../../src/connectors/paimon/format/binary-row.js';
import { paimon } from '../../../src/connectors/paimon/index.js';
import { decodeAvro, encodeAvro } from '../../../src/formats/avro/container.js';
import { type Cell, integerOf, parseType } from '../../../src/formats/parquet/cells.js';
import { damaged, unlessRefused } from '../../harness/damage.js';
import { filesIn, newPath, rowsOf } from './support.js';

const SEED = 1;

describe('a binary row', () => {
  const within = (end: bigint): fc.Arbitrary<Cell> => fc.bigInt(1n - end, end - 1n).map(integerOf);
  const CELLS: Record<string, fc.Arbitrary<Cell>> = {
    BOOLEAN: fc.boolean(),
    TINYINT: fc.integer({ min: -128, max: 127 }),
    SMALLINT: within(2n ** 15n),
    INT: fc.integer(),
    BIGINT: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(integerOf),
    FLOAT: fc.float(),
    DOUBLE: fc.double(),
    DATE: fc.integer(),
    STRING: fc.string({ unit: 'binary' }),
    BYTES: fc.oneof(fc.uint8Array(), fc.constant(new Uint8Array(2000).fill(255))),
    'DECIMAL(18, 2)': within(10n ** 18n),
    'DECIMAL(38, 0)': within(10n ** 38n),
    'TIMESTAMP(3)': within(2n ** 53n),
    'TIMESTAMP(6)': within(2n ** 62n),
    'TIMESTAMP(9)': within(2n ** 63n),
  };
  const field = fc.oneof(...Object.entries(CELLS).map(([name, cell]) => fc.tuple(fc.constant(name), fc.option(cell))));
  /** Past 56 fields, the null bits take another word. */
  const rows = fc.oneof(fc.array(field), fc.array(field, { minLength: 55, maxLength: 58 })).map((fields) => ({
    columns: fields.map(([name], place) => ({ type: parseType(name, 'v'), place })),
    cells: fields.map(([, cell]) => cell),
  }));

  test('comes back equal', () => {
    const property = fc.property(rows, ({ columns, cells }) => {
      expect(deserializeRow(columns, serializeRow(columns, cells))).toEqual(cells);
    });
    fc.assert(property, { seed: SEED, numRuns: 50 });
  });

  test('that is damaged is read or refused', () => {
    const cases = rows.chain(({ columns, cells }) =>
      fc.tuple(fc.constant(columns), damaged(serializeRow(columns, cells))),
    );
    const property = fc.property(cases, ([columns, bytes]) => void unlessRefused(() => deserializeRow(columns, bytes)));
    fc.assert(property, { seed: SEED, numRuns: 200 });
  });
});

test('a type is refused, or has a precision that SQL allows', () => {
  const number = fc.oneof(fc.nat(40), fc.maxSafeNat());
  const texts = fc
    .tuple(fc.constantFrom('DECIMAL', 'timestamp', 'VARCHAR', 'constructor', ''), fc.array(number, { maxLength: 2 }))
    .map(([name, numbers]) => (numbers.length === 0 ? name : `${name}(${numbers.join(', ')})`));
  const property = fc.property(fc.oneof(texts, fc.string()), (text) => {
    const type = unlessRefused(() => parseType(text, 'v'));
    if (type?.kind === 'decimal') return type.precision >= Math.max(type.scale, 1) && type.precision <= 38;
    return type?.kind !== 'timestamp' || type.precision <= 9;
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});

describe('an Avro file', () => {
  const recordOf = (name: string, type: unknown) => ({ type: 'record', name: 'record', fields: [{ name, type }] });
  const NAMES = recordOf('names', { type: 'array', items: 'string' });
  const long = (value: number): Buffer => avro.Type.forSchema('long').toBuffer(value);
  const sized = (bytes: Buffer): Buffer => Buffer.concat([long(bytes.length), bytes]);

  /** Of one record. */
  function fileOf(block: Buffer[], { pairs = 2, codec = 'null' } = {}): Buffer {
    const metadata = ['avro.schema', JSON.stringify(NAMES), 'avro.codec', codec].map((text) =>
      sized(Buffer.from(text)),
    );
    const marker = Buffer.alloc(16);
    const header = [Buffer.from('Obj\x01'), long(pairs), ...metadata, long(0), marker];
    return Buffer.concat([...header, long(1), sized(Buffer.concat(block)), marker]);
  }

  test('may have an array in several blocks, with or without their sizes', async () => {
    const [a, b] = [sized(Buffer.from('a')), sized(Buffer.from('b'))];
    const file = fileOf([long(1), a, long(-2), long(4), b, a, long(0)]);
    expect(await decodeAvro(NAMES, file)).toEqual([{ names: ['a', 'b', 'a'] }]);
  });

  test('with a count beyond its bytes is refused', async () => {
    await expect(decodeAvro(NAMES, fileOf([long(2 ** 40)]))).rejects.toThrow('truncated');
    await expect(decodeAvro(NAMES, fileOf([long(0)], { pairs: 2 ** 40 }))).rejects.toThrow('cut short');
  });

  test('with a zstd frame that states a huge window or size is refused', async () => {
    // The frame's one block is raw, and is an empty array.
    const withHeader = (hex: string) =>
      decodeAvro(NAMES, fileOf([Buffer.from(`28b52ffd${hex}09000000`, 'hex')], { codec: 'zstandard' }));
    for (const hex of ['0048', '2001', 'a001000000']) expect(await withHeader(hex)).toEqual([{ names: [] }]);
    for (const hex of ['0090', 'a000000010', '804800000010', 'e00000001000000000'])
      await expect(withHeader(hex)).rejects.toThrow('decompression error');
  });

  test('whose schema lacks a field is refused', async () => {
    const file = await encodeAvro(recordOf('other', 'int'), [{ other: 1 }]);
    await expect(decodeAvro(NAMES, file)).rejects.toThrow('lack a field');
  });
});

describe('a table', () => {
  function copied(): string {
    const path = newPath();
    cpSync(new URL('stored/version-1/read/sales', import.meta.url), path, { recursive: true });
    return path;
  }

  test.each([/manifest-[^l].*-1$/, /manifest-list-.*-4$/, /schema-0/, /snapshot-1/])(
    'whose file %s is damaged is read or refused',
    async (pattern) => {
      const path = copied();
      const file = join(path, filesIn(path, pattern)[0]!);
      const property = fc.asyncProperty(damaged(readFileSync(file)), async (bytes) => {
        writeFileSync(file, bytes);
        await rowsOf(paimon(path)).catch((error) => expect(error).toBeInstanceOf(MillraceError));
      });
      await fc.assert(property, { seed: SEED, numRuns: 15 });
    },
  );

  test.each([
    ['schema/schema-0', (text: string) => text.replace('"type"', '"typo"'), /'day' has the type undefined/],
    ['snapshot/snapshot-1', () => 'null', /snapshot-1 .* is damaged/],
  ])('whose %s is JSON of another shape is refused', async (name, change, message) => {
    const path = copied();
    writeFileSync(join(path, name), change(readFileSync(join(path, name), 'utf8')));
    await expect(rowsOf(paimon(path))).rejects.toThrow(message);
  });
});
