import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lines, ROOT } from '../harness/child.js';
import { consumerWith, typeCheck } from '../project/consumer.js';

const SUBPATHS = Object.keys(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => path.slice(1));
const sample = (name: string): string => readFileSync(new URL(`types/${name}`, import.meta.url), 'utf8');

test.each([
  ['rows, keys and state are inferred exactly', 'inference.ts'],
  ['timers, tables, windows, joins and ports are inferred exactly', 'operators.ts'],
  ['tables, lookups and host ports are inferred exactly, and refuse what does not fit', 'tables.ts'],
  ['the rows of Paimon tables are inferred exactly, and what does not fit is refused', 'paimon.ts'],
  ['the columns of files are checked against the stream, and inferred from a Parquet source', 'files.ts'],
  ['the records of Kafka are inferred from their codecs', 'kafka.ts'],
  ['the keys and fields of SQL sinks are checked against the stream', 'sql.ts'],
  ['aggregates, computed keys and joins of tables follow the types of their fields', 'aggregates.ts'],
  ['the stages of a pattern are inferred with their quantifiers', 'patterns.ts'],
  ['each common mistake is a compile error', 'mistakes.ts'],
])('%s', async (_, name) => {
  expect(await typeCheck(consumerWith({ [name]: sample(name) }))).toEqual({ code: 0, stdout: '', stderr: '' });
});

test("the examples compile against the package's declarations, with exact ports", async () => {
  const examples = ['clicks', 'clicks-server', 'last-order', 'monthly-uv', 'n-day-gmv'].map((name) => [
    `examples/${name}.ts`,
    readFileSync(join(ROOT, `examples/${name}.ts`), 'utf8'),
  ]);
  const folder = consumerWith({
    ...Object.fromEntries(examples),
    'tests/api/types/examples.ts': sample('examples.ts'),
  });
  expect(await typeCheck(folder)).toEqual({ code: 0, stdout: '', stderr: '' });
});

test('no declaration that the package exposes uses any', async () => {
  const { stdout } = await typeCheck(
    consumerWith({
      'all.ts': SUBPATHS.map((path, i) => `export * as module${i} from 'millrace${path}';`).join('\n'),
    }),
    '--listFiles',
  );
  const declarations = lines(stdout).filter((path) => path.startsWith(join(ROOT, 'dist')));
  expect(declarations).toContain(join(ROOT, 'dist/api/stream.d.ts'));
  const commentsAndStrings = /\/\*[\s\S]*?\*\/|\/\/.*|'[^'\n]*'|"[^"\n]*"/g;
  const usesAny = (path: string): boolean => /\bany\b/.test(readFileSync(path, 'utf8').replace(commentsAndStrings, ''));
  expect(declarations.filter(usesAny)).toEqual([]);
});
