/** Copies a CSV file into each database, and into PostgreSQL with psql too. Throws if a table's rows are wrong. */
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Redis } from 'ioredis';
import { start } from 'millrace';
import { holding, rowsIn } from '../../tests/connectors/services/duckdb-client.js';
import { PostgresServer } from '../../tests/connectors/services/postgres-server.js';
import { withRedis } from '../engines/redis-server.js';
import { scratchFolder } from '../engines/scratch.js';
import { figure, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, textOr, wholeNumber } from '../flags.js';
import sinkJob, { type SinkParams } from './job.js';
import { centsOf, createTable, writeOrders } from './orders.js';

const DATABASES = ['postgres', 'duckdb', 'redis'] as const;
const USAGE = `usage: npm run -s bench -- sinks [${DATABASES.join('|')}]... [--rows N] [--width N]`;
const TOTALS = "SELECT count(*) || ' ' || sum(cents) AS totals FROM orders";

const { databases, rows, width } = parsedOrExit(USAGE, () => {
  const options = { rows: textOr('2000000'), width: textOr('5') };
  const { values, positionals } = parseArgs({ allowPositionals: true, options });
  return {
    databases: positionals.length === 0 ? DATABASES : positionals.map((name) => oneOf(DATABASES, name)),
    rows: wholeNumber('rows', values.rows),
    width: wholeNumber('width', values.width, 2),
  };
});

const input = join(scratchFolder(), 'orders.csv');
writeOrders(input, rows, width);
let cents = 0;
for (let id = 0; id < rows; id++) cents += centsOf(id);

async function time(name: string, copy: () => Promise<unknown>, totals: () => Promise<string>): Promise<void> {
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
  await copy();
  const seconds = (performance.now() - startedAt) / 1000;
  const { user, system } = process.cpuUsage(cpu);
  if ((await totals()).trim() !== `${rows} ${cents}`) throw new Error(`${name} left other rows than the file has.`);
  printRow([name, figure(seconds), figure(rows / seconds / 1000), figure((user + system) / 1e6)]);
}

function running(params: Omit<SinkParams, 'input' | 'width'>): () => Promise<unknown> {
  return async () => (await start(sinkJob, { dir: scratchFolder(), params: { ...params, input, width } })).done;
}

const MEASURES: Record<(typeof DATABASES)[number], () => Promise<void>> = {
  async postgres() {
    const server = new PostgresServer();
    await server.create();
    try {
      const totals = () => server.psql(TOTALS);
      await server.psql(createTable(width, false));
      await time("psql's COPY", () => server.psql(`\\copy orders FROM '${input}' CSV HEADER`), totals);
      for (const isKeyed of [false, true]) {
        await server.psql(createTable(width, isKeyed));
        const name = `PostgreSQL, ${isKeyed ? 'upserts' : 'appends'}`;
        await time(name, running({ database: 'postgres', place: server.url, isKeyed }), totals);
      }
    } finally {
      await server.remove();
    }
  },
  async duckdb() {
    for (const isKeyed of [false, true]) {
      const place = join(scratchFolder(), 'shop.duckdb');
      await holding(place, (query) => query(createTable(width, isKeyed)));
      const totals = async () => (await rowsIn<{ totals: string }>(place, TOTALS))[0]!.totals;
      await time(`DuckDB, ${isKeyed ? 'upserts' : 'appends'}`, running({ database: 'duckdb', place, isKeyed }), totals);
    }
  },
  redis: () =>
    withRedis((place) =>
      time('Redis', running({ database: 'redis', place, isKeyed: true }), () => totalsInRedis(place)),
    ),
};

async function totalsInRedis(url: string): Promise<string> {
  const client = new Redis(url);
  let sum = 0;
  for (let first = 0; first < rows; first += 10_000) {
    const values = await client.mget(Array.from({ length: 10_000 }, (_, i) => String(first + i)));
    for (const value of values) sum += value === null ? 0 : (JSON.parse(value) as { cents: number }).cents;
  }
  const count = await client.dbsize();
  client.disconnect();
  return `${count} ${sum}`;
}

printHead(['Writer', 'Seconds', 'Thousand rows a second', "The job's CPU seconds"]);
for (const database of databases) await MEASURES[database]();
