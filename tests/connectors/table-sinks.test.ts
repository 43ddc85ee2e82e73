/** What `table.to` refuses, and what a Paimon table keeps of a job's. The servers' tests have the rest. */
import { files, job, jsonl, type Sink } from 'millrace';
import { duckdb } from 'millrace/duckdb';
import { paimon } from 'millrace/paimon';
import { postgres } from 'millrace/postgres';
import { redis } from 'millrace/redis';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';
import { Declaration } from '../../src/connectors/paimon/declaration.js';
import { checkKeeps, KeptRows } from '../../src/connectors/paimon/kept/kept-rows.js';
import type { KeptTable } from '../../src/contracts/internal/external-table.js';
import { context } from './drive.js';
import { newPath, rowsOf, writeTo } from './paimon/support.js';

const columns = { shop: 'string', till: 'int', v: 'int?' } as const;
const key = ['shop', 'till'] as const;
const lake = (options = {}, path = newPath()) => paimon(path, { columns, key, options });
/** Nothing here connects. */
const [postgresUrl, url] = ['postgres://127.0.0.1:1/none', 'redis://127.0.0.1:1'];

test.each<[() => unknown, RegExp]>([
  [() => postgres({ url: postgresUrl, table: 't', key: ['shop'] }), /`key` is \[ 'shop' \], but the job's table/],
  [() => duckdb({ path: 'f', table: 't', key: [...key, 'v'] }), /Leave `key` out/],
  [() => redis({ url }), /needs a `prefix`/],
  [() => redis({ url, prefix: 1 as never }), /`prefix` is 1/],
  [() => paimon(newPath(), { columns, key: ['shop'] }).sink(), /Give both the same columns/],
  [() => lake({ 'merge-engine': 'partial-update' }).sink(), /'merge-engine'.*replaced whole/],
  [() => lake({ 'sequence.field': 'v' }).sink(), /'sequence.field'/],
  [() => lake({ 'ignore-delete': true }).sink(), /'ignore-delete'/],
  [() => files('out', { format: 'csv', columns }), /_kind: 'string'.*finalRows/],
  [() => files('out', { format: 'parquet', columns: { ...columns, _kind: 'int' } }), /_kind: 'string'/],
])('a sink that could not hold a true copy is refused at build: %#', async (sinkOf, message) => {
  const copying = job(import.meta.url, (flow) => {
    const table = flow
      .from('in', jsonl<{ shop: string; till: number }>('f'))
      .keyBy(...key)
      .latest('t');
    table.to('out', sinkOf() as Sink<unknown>);
  });
  await expect(async () => simulate(copying, { now: 0 })).rejects.toThrow(message);
});

test("a `key` that is the table's in another order is taken", () => {
  expect(postgres({ url: postgresUrl, table: 't', key: ['till', 'shop'] }).forTable!(key).guarantee).toBe(
    'exactly-once',
  );
});

test.each([{ prefix: 'p:' }, { key: String }, { value: String }])(
  'a stream to redis with only %o is refused',
  (given) => {
    expect(() => redis({ url, ...given }).open(context())).toThrow('needs `key` and `value` to write a stream');
  },
);

test('what a program does not declare of a Paimon table is checked when it is opened', async () => {
  const path = newPath();
  await lake({ 'merge-engine': 'first-row' }, path).create();
  for (const table of [paimon(path), lake({}, path)])
    await expect(table.sink().forTable!(key).open(context())).rejects.toThrow(/'merge-engine' is 'first-row'/);
  const other = newPath();
  await lake({}, other).create();
  await expect(paimon(other).sink().forTable!(['shop']).open(context())).rejects.toThrow(/same columns/);
});

test('a Paimon table takes `_partial` as JSON if it has that column', async () => {
  const row = { shop: 'a', till: 1, v: null };
  const [lacking, having] = [lake(), paimon(newPath(), { columns: { ...columns, _partial: 'string?' }, key })];
  for (const table of [lacking, having]) await writeTo(table, [{ ...row, _partial: ['v'] }]);
  expect(await rowsOf(lacking)).toEqual([row]);
  expect(await rowsOf(having)).toEqual([{ ...row, _partial: '["v"]' }]);
});

test.each([
  [{}, {}],
  [{ _partial: 'string?' } as const, { _partial: ['units'] }],
])('kept aggregates come back from bigint, decimal and nullable columns, with %o', async (more, partial) => {
  const aggregates = { units: 'bigint', total: 'decimal(20,2)', least: 'decimal(10, 2)?' } as const;
  const declaration = new Declaration(newPath(), {
    columns: { shop: 'string', ...aggregates, ...more },
    key: ['shop'],
  });
  const kept = { id: 't', key: ['shop'], aggregates: Object.keys(aggregates) } as unknown as KeptTable;
  checkKeeps(declaration, kept);
  const rows = new KeptRows(kept, await declaration.open());
  const throughTable = (row: Record<string, unknown>) => {
    rows.checkComesBack(row);
    return rows.keptRowOf(rows.tupleOf({ table: 't', row, isGone: false, writtenAt: null })).row;
  };
  const row = { shop: 'a', units: 2n ** 60n + 1n, total: '12345678901234567.50', least: null };
  expect(throughTable({ ...row, total: '12345678901234567.5' })).toEqual(row);
  expect(throughTable({ ...row, _partial: ['units'] })).toEqual({ ...row, ...partial });
  expect(() => throughTable({ ...row, total: '1.005' })).toThrow(/cannot be kept.*'total' needs a DECIMAL\(20, 2\)/);
});
