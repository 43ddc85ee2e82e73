import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { csv, jsonl } from '../../../src/connectors/files/index.js';
import * as limits from '../../../src/formats/text/limits.js';
import { fileWith, parseAll, readAll, readsOf, temporaryFolder } from '../drive.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

/** A small gzip file in which `unit` fills so many MiB. */
function stretched(before: string, unit: string, sizeMib: number, after: string): Buffer {
  const member = gzipSync(unit.repeat(2 ** 20 / unit.length));
  return Buffer.concat([gzipSync(before), ...Array(sizeMib).fill(member), gzipSync(after)]);
}

test('what is past a limit is refused by name and line, within a small heap', () => {
  const cases: [name: string, bytes: Buffer, count: number, problem: RegExp][] = [
    ['endless.jsonl', stretched('1\n"', 'x', 2000, '"\n'), 1, /limit of 64 MiB.*:2$/s],
    ['deep.jsonl', stretched('1\n', '[', 20, '\n2\n'), 2, /limit of 128 levels.*:2$/],
    ['many.jsonl', stretched('1\n[', '{},', 20, '{}]\n2\n'), 2, /limit of 2,000,000.*:2$/],
    ['wide.csv', stretched('a,b\n1,2\n', ',', 20, '\n3,4\n'), 2, /limit of 100,000.*:3$/],
    ['digits.csv', stretched('a\n1\n', '9', 20, '\n2\n'), 2, /limit of 1,000 characters.*:3$/],
    ['quotes.csv', stretched('a\n1\n"', '""', 20, '"\n2\n'), 2, /limit of 1,000 characters.*:3$/],
    ['wide-header.csv', stretched('a', ',', 1, '\n1\n'), 0, /limit of 100,000.*:1$/s],
    ['long-header.csv', stretched('', 'a', 2000, '\n1\n'), 0, /limit of 4 MiB.*:1$/s],
  ];
  const dir = temporaryFolder();
  const outfile = join(dir, 'program.mjs');
  buildSync({ entryPoints: [pathOf('limits-program.ts')], bundle: true, platform: 'node', format: 'esm', outfile });
  symlinkSync(pathOf('../../../node_modules'), join(dir, 'node_modules'), 'junction');
  for (const [name, bytes] of cases) writeFileSync(join(dir, name), bytes);
  const args = ['--max-old-space-size=96', outfile, ...cases.map(([name]) => name)];
  const lines = execFileSync(process.execPath, args, { cwd: dir, encoding: 'utf8', timeout: 100_000 }).trim();
  expect(lines.split('\n').map((line) => JSON.parse(line))).toEqual(
    cases.map(([, , count, problem]) => ({ count, problems: [expect.stringMatching(problem)] })),
  );
});

test.each([
  ['arrays', (depth: number) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`],
  ['objects', (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`],
  [
    'both',
    (depth: number) => `${'{"a":'.repeat(100)}${'['.repeat(depth - 100)}${']'.repeat(depth - 100)}${'}'.repeat(100)}`,
  ],
])('%s may be nested 128 deep and no deeper, also in a line of a known shape', (_, nested) => {
  const { records, lines, rejects } = readAll(jsonl(fileWith([101, 128, 129].map(nested).join('\n'))));
  expect([records[1], lines]).toEqual([JSON.parse(nested(128)), [1, 2]]);
  expect(rejects.map(({ message }) => message)).toEqual([expect.stringContaining('128 levels')]);
});

test('brackets in text are no nesting', () => {
  const value = ['\\', `"${'['.repeat(200)}`];
  expect(readAll(jsonl(fileWith(JSON.stringify(value)))).records).toEqual([value]);
});

test('a row may have 100,000 cells', () => {
  const gap = ','.repeat(99_999);
  expect(readAll(csv(fileWith(`${gap}a\n${gap}7\n`), { a: 'int' })).records).toEqual([{ a: 7 }]);
});

test('a bigint in JSON has at most 1,000 digits', () => {
  const path = fileWith([1000, 1001].map((length) => `{"a":${'9'.repeat(length)}}\n`).join(''));
  expect(readAll(jsonl(path, { largeIntegers: 'bigint' }))).toMatchObject({
    records: [{ a: 10n ** 1000n - 1n }],
    rejects: [{ message: expect.stringContaining('limit of 1,000 characters') }],
  });
});

test('the rows after a long one come in blocks of the usual size', () => {
  const long = 'x",\r\n'.repeat(200_000);
  const path = fileWith(`a,b\n5" nail,"${long.replaceAll('"', '""')}"\r\n${'1,a short text\n'.repeat(50_000)}`);
  const source = csv(path, { b: 'string' });
  const [first, ...others] = [...readsOf(source, path)].map((read) => parseAll(source, [read]));
  expect(first).toEqual({ records: [{ b: long }], lines: [2], rejects: [] });
  expect(others[0]?.lines[0]).toBe(200_003);
  expect(others.flatMap(({ records }) => records)).toHaveLength(50_000);
});

test('the manual gives each limit', () => {
  const [, section] = /## Reading files(.*?)\n## /s.exec(readFileSync(pathOf('../../../docs/limits.md'), 'utf8'))!;
  const given = [...section!.matchAll(/\| ([\d,]+)( MiB)?/g)].map(
    ([, digits, unit]) => Number(digits!.replaceAll(',', '')) * (unit ? 2 ** 20 : 1),
  );
  expect(given.sort()).toEqual(Object.values(limits).sort());
});
