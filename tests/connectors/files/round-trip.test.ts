import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csv, files, jsonl } from '../../../src/connectors/files/index.js';
import { parquet } from '../../../src/connectors/parquet/index.js';
import { dateText, timestampText } from '../../../src/formats/parquet/spelling.js';
import { tables, VALUES } from '../../formats/parquet/arbitraries.js';
import { readAll, temporaryFolder } from '../drive.js';
import { commit, pathsIn, prepare, publish, textsIn } from './sinking.js';

const YEAR_0_MS = Date.parse('0000-03-01T00:00:00Z');
const FAR_TIMES = [-8.64e15, 8.64e15, 8.64e15 - 1, YEAR_0_MS, Date.UTC(10_000, 0), -Date.UTC(10_000, 0) - 1];

/** The values that text spells as it does another, or that a reader may take for a fault. */
const HARD_VALUES = {
  string: ['', ' ', '=1+1', "'=1+1", "''@a", "'", "'-5", '\t', 'a\nb', '1,a\n2,b', 'a\tb\n\tc', ';\n;', '|\r\n|'],
  ...{ float: [-0], float32: [-0], time: FAR_TIMES, 'time:s': FAR_TIMES, 'time:ms': FAR_TIMES },
  date: FAR_TIMES.map((ms) => dateText(Math.floor(ms / 86_400_000))),
  'timestamp(6)': FAR_TIMES.map((ms) => timestampText(BigInt(ms) * 1000n, 6)),
};
const TYPES = [...Object.keys(VALUES).filter((type) => type !== 'bytes'), ...Array(8).fill('string')];

const hardTables = fc
  .tuple(tables(TYPES, fc.integer({ min: 1, max: 40 })), fc.infiniteStream(fc.noBias(fc.nat(999))))
  .map(([{ columns, rows }, draws]) => {
    const hardened = ([name, value]) => {
      const [hard, draw] = [HARD_VALUES[columns[name].replace('?', '')], draws.next().value];
      // An integer has no zero with a sign.
      const usual = columns[name].startsWith('int') && value === 0 ? 0 : value;
      return [name, hard !== undefined && draw % 3 === 0 ? hard[(draw / 3) % hard.length] : usual];
    };
    return { columns, rows: rows.map((row) => Object.fromEntries(Object.entries(row).map(hardened))) };
  });
const separators = fc.constantFrom(',', ';', '\t', '|');

async function expectBack(rows, sinkIn, sourceOf) {
  const dir = temporaryFolder();
  await publish(sinkIn(dir), rows);
  const { records, rejects } = readAll(sourceOf(join(dir, pathsIn(dir)[0])));
  const wrong = rows.findIndex((row, i) => !isDeepStrictEqual(row, records[i]));
  expect([rejects, records.length, records[wrong]]).toEqual([[], rows.length, rows[wrong]]);
}

test('what files() writes as CSV, csv() reads back equal with no option', () => {
  const formulas = fc.constantFrom('escape', 'escape', 'keep');
  const property = fc.asyncProperty(hardTables, separators, formulas, ({ columns, rows }, separator, formulas) => {
    fc.pre(Object.keys(columns).length > 1 || (!columns.c0.endsWith('?') && formulas === 'escape'));
    return expectBack(
      rows,
      (dir) => files(dir, { format: 'csv', columns, separator, formulas }),
      (path) => csv(path, columns),
    );
  });
  return fc.assert(property, { seed: 24, numRuns: 200 });
});

test('with nullAs or no header, csv() reads it back equal when it has the same options', () => {
  const styles = fc.record({ separator: separators, nullAs: fc.constantFrom('', '\\N'), header: fc.boolean() });
  const property = fc.asyncProperty(hardTables, styles, ({ columns, rows }, style) => {
    fc.pre(style.nullAs !== '' || Object.keys(columns).length > 1);
    return expectBack(
      rows,
      (dir) => files(dir, { format: 'csv', columns, ...style, ...(!style.header && { formulas: 'keep' }) }),
      (path) => csv(path, columns, { ...style, ...(!style.header && { quote: true }) }),
    );
  });
  return fc.assert(property, { seed: 23, numRuns: 100 });
});

test.each([
  ['names that are guarded as formulas', { '@timestamp': 'int', '-x': 'int', x: 'int' }, [1, 2, 3]],
  ['text below names that are all guarded', { '@a': 'string?', '@b': 'string' }, ['', '=1']],
  ['a null before an empty text', { a: 'int?', b: 'string' }, [null, '']],
  ['three decimals', { a: 'float', b: 'decimal(6,3)', c: 'time:s', d: 'float32' }, [1.234, '-12.500', 1234, 2.125]],
  ['lines that look like rows, after a null', { a: 'int?', b: 'string' }, [null, 'one\r\n2;three']],
  ['lines in the only column', { a: 'string' }, ['one\ntwo']],
] as const)('csv() reads back %s with no option', (_, columns, values) =>
  expectBack(
    [Object.fromEntries(Object.keys(columns).map((name, i) => [name, values[i]]))],
    (dir) => files(dir, { format: 'csv', columns, separator: ';' }),
    (path) => csv(path, columns),
  ),
);

const PAIR = { a: 'int', b: 'string?' } as const;

test("a header is marked only if some worker's record needs it, and formulas stay text", async () => {
  const dir = temporaryFolder();
  const sink = files(dir, { format: 'csv', columns: PAIR });
  const rowsOf = (...texts) => [texts.map((b) => ({ a: 1, b }))];
  const [plain, hard] = [await prepare(sink, rowsOf('x')), await prepare(sink, rowsOf('=1', "'=1"), { worker: 1 })];
  await commit(sink, [...plain, ...hard]);
  await commit(sink, await prepare(sink, rowsOf("it's", null), {}, 2));
  expect(textsIn(dir)).toEqual([`"a",b\n1,x\n1,"'=1"\n1,"''=1"\n`, `a,b\n1,"it's"\n1,\n`]);
});

test.each(['a,b\n', '"a","b"\n', '"a",b\r\n', 'title\n"a",b\n', '"a", b\n'])(
  "below the header %j of another program, quoted nothing is null and a ' stays",
  (header) => {
    const path = join(temporaryFolder(), 'other.csv');
    writeFileSync(path, `${header}1,""\n2,"'=1"\n3,"x\n4,y"\n`);
    expect(readAll(csv(path, PAIR))).toMatchObject({
      records: [{ b: null }, { b: "'=1" }],
      rejects: [{ message: expect.stringContaining('look like a whole row') }],
    });
  },
);

test.each([
  ['"Order ID",b', 'Order ID', 'b'],
  ['a,"Created At"', 'a', 'Created At'],
  ['"Größe",e-mail', 'Größe', 'e-mail'],
  [`"Buyer's",b`, "Buyer's", 'b'],
  ['"a_name_of_over_24_characters",b', 'a_name_of_over_24_characters', 'b'],
])('the header %s is not marked, since some programs quote such a name', (header, a, b) => {
  const path = join(temporaryFolder(), 'other.csv');
  writeFileSync(path, `${header}\n1,""\n2,"'+49 30"\n3,"x\n4,y"\n`);
  expect(readAll(csv(path, { [a]: 'int', [b]: 'string?' }))).toMatchObject({
    records: [{ [b]: null }, { [b]: "'+49 30" }],
    rejects: [{ message: expect.stringContaining('look like a whole row') }],
  });
});

test.each([
  ['escape', ['Order ID', 'b']],
  ['escape', ['Order ID', 'Price ($)']],
  ['escape', ['名前', '住所']],
  ['keep', ['Order ID', 'Created At']],
  ['keep', ['a', 'b', 'Created At']],
] as const)('with formulas: %j, the names %j bear the mark', (formulas, names) => {
  const columns = Object.fromEntries(names.map((name) => [name, 'string?' as const]));
  const rows = ['', '=1', "'=1"].map((text) => Object.fromEntries(names.map((name) => [name, text])));
  return expectBack(
    rows,
    (dir) => files(dir, { format: 'csv', columns, formulas }),
    (path) => csv(path, columns),
  );
});

test.each([
  ['names that cannot bear the mark', true, '"a,b",c\n'],
  ['no header', false, ''],
])("with %s, every record is written, and text that has a ' gets no other", async (_, header, head) => {
  const dir = temporaryFolder();
  const sink = files(dir, { format: 'csv', columns: { 'a,b': 'string?', c: 'string' }, header });
  const rows = ['@ann', "'=1"].map((c) => ({ 'a,b': '', c }));
  expect(rows.map(sink.check)).toEqual([undefined, undefined]);
  await publish(sink, rows);
  expect(textsIn(dir)).toEqual([`${head}"","'@ann"\n"","'=1"\n`]);
});

test('what files() writes as JSON Lines, jsonl() reads back equal by its columns', () => {
  const property = fc.asyncProperty(hardTables, fc.boolean(), ({ columns, rows }, rolls) => {
    // JSON Lines have no columns, so a time is the number that it was in the record.
    const read = Object.fromEntries(
      Object.entries(columns).map(([name, type]) => [name, type.replace(/^time(?::m?s)?(?=\?|$)/, 'int')]),
    );
    return expectBack(
      rows,
      (dir) => files(dir, rolls ? { rollEvery: '1s' } : {}),
      (path) => jsonl(path, { columns: read }),
    );
  });
  return fc.assert(property, { seed: 23, numRuns: 100 });
});

test('jsonl() reads back -0 at any depth with no columns', () =>
  expectBack([{ a: -0, b: [-0, { c: -0 }] }, { a: 0, b: 0 }, -0], files, jsonl));

test('what files() writes as Parquet, parquet() reads back equal', () => {
  const property = fc.asyncProperty(hardTables, ({ columns, rows }) =>
    expectBack(
      rows,
      (dir) => files(dir, { format: 'parquet', columns }),
      (path) => parquet(path, columns),
    ),
  );
  return fc.assert(property, { seed: 23, numRuns: 60 });
});
