/** Each query's answer from DuckDB. */
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { Answer } from '../answer.js';
import type { Expected } from '../engines/checked.js';
import { scratchFolder } from '../engines/scratch.js';
import { eventsFrom } from '../harness.js';
import { rowDigest } from './digest.js';
import { event, longestAuctionMs } from './events.js';
import { QUERIES, type Query, SQL, STANDARD_Q4 } from './sql.js';

export interface Size {
  /** At least 50, for every table to have a row. */
  readonly events: number;
  readonly rate: number;
}

const KINDS = ['person', 'auction', 'bid'] as const;
const CHUNK_EVENTS = 10_000;

async function load(connection: DuckDBConnection, { events, rate }: Size): Promise<void> {
  const folder = scratchFolder();
  for (let first = 0; first < events; first += CHUNK_EVENTS) {
    const chunk = eventsFrom(first, Math.min(CHUNK_EVENTS, events - first), (i) => event(i, rate));
    for (const kind of KINDS) {
      const lines = chunk.filter((one) => one.kind === kind).map((one) => `${JSON.stringify(one)}\n`);
      appendFileSync(join(folder, kind), lines.join(''));
    }
  }
  for (const kind of KINDS) {
    await connection.run(`CREATE TABLE ${kind} AS FROM read_ndjson($file)`, { file: join(folder, kind) });
  }
  rmSync(folder, { recursive: true });
}

async function ask(connection: DuckDBConnection, sql: string): Promise<Answer> {
  const answer = new Answer();
  for await (const chunk of await connection.stream(sql)) {
    for (const row of chunk.getRows()) answer.add(rowDigest(row));
  }
  return answer;
}

/** `isSql` asks for the answers to `streaming-sql.ts`. */
export async function answersOf(size: Size, isSql = false): Promise<Record<Query, Expected>> {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    await load(connection, size);
    await connection.run(`CREATE MACRO longestAuctionMs() AS ${longestAuctionMs(size.rate)}`);
    const answers = {} as Record<Query, Expected>;
    for (const query of QUERIES)
      answers[query] = await ask(connection, isSql && query === 'q4' ? STANDARD_Q4 : SQL[query]);
    return answers;
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
