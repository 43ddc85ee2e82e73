/** `millrace table` on tables that Apache Paimon 2.0.0 wrote, held against the very lines that its own reader gave. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { usualTypeOf } from '../../src/connectors/paimon/columns.js';
import { columnsIn } from '../../src/connectors/paimon/format/schema.js';
import { newPath } from '../connectors/paimon/support.js';
import { Child, lines, MAIN, ROOT, rows } from '../harness/child.js';
import { paimonFixture } from './data-file.js';

const NAMES = [
  'deduplicate',
  'aggregation',
  'aggregation-lookup',
  'partial-update',
  'first-row',
  'pypaimon-deduplicate',
];

const table = (...args: string[]) => new Child(ROOT, [process.execPath, MAIN, 'table', ...args]).ended;
const textOf = (...path: string[]) => readFileSync(paimonFixture(join(...path)), 'utf8');

async function shown(path: string, ...args: string[]): Promise<string[]> {
  const { code, stdout, stderr } = await table('show', path, '--json', ...args);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return lines(stdout).sort();
}

test.each(NAMES)('show --json prints the lines of expected.jsonl for %s, byte for byte', async (name) => {
  const expected = lines(textOf(name, 'expected.jsonl')).sort();
  expect(expected).not.toEqual([]);
  expect(await shown(paimonFixture(join(name, 'table')))).toEqual(expected);
});

test.each(NAMES)('show --snapshot prints the rows of each snapshot of %s', async (name) => {
  const snapshots = rows<{ snapshot: number; rows: object[] }>(textOf(name, 'snapshots.jsonl'));
  expect(snapshots).not.toEqual([]);
  for (const { snapshot, rows: expected } of snapshots) {
    const found = await shown(paimonFixture(join(name, 'table')), '--snapshot', String(snapshot));
    expect(found.map((line) => JSON.stringify(JSON.parse(line))).sort()).toEqual(
      expected.map((row) => JSON.stringify(row)).sort(),
    );
  }
});

test.each(NAMES)('expected.jsonl of %s comes out of a new table as it went in', async (name) => {
  const file = JSON.parse(textOf(name, 'table/schema/schema-0'));
  const columns = columnsIn(file).map((column) => `${column.name}:${usualTypeOf(column)}`);
  const path = newPath();
  const imported = await table(
    ...['import', path, paimonFixture(join(name, 'expected.jsonl')), '--workers', '1', '--columns', columns.join()],
    ...['--key', file.primaryKeys.join(), '--partition-by', file.partitionKeys.join()],
  );
  expect(imported).toMatchObject({ code: 0 });
  expect(await shown(path)).toEqual(lines(textOf(name, 'expected.jsonl')).sort());
});
