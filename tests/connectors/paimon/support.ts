/** Tables in temporary folders, and a sink that is driven by hand on this thread. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from '../../harness/child.js';

export const newPath = (): string => join(folderWith(), 'table');

export async function all<T>(rows: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const row of rows) list.push(row);
  return list;
}

const textOf = (row: unknown): string =>
  JSON.stringify(Object.entries(row as object).sort(), (_, value) => (typeof value === 'bigint' ? `${value}n` : value));

export function sorted<T>(rows: readonly T[]): T[] {
  return rows.toSorted((a, b) => (textOf(a) < textOf(b) ? -1 : 1));
}

export async function rowsOf(table, options = {}): Promise<Record<string, unknown>[]> {
  return sorted(await all<Record<string, unknown>>(table.read(options)));
}

export function filesIn(path: string, pattern: RegExp): string[] {
  return readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => pattern.test(name));
}

/** What a job with one worker does with a sink. */
export class HandSink {
  checkpoint = 0;
  readonly context;
  private readonly abort = new AbortController();
  private readonly sink;
  private writer;

  constructor(table, { run = 'run1', bufferBytes = 2 ** 24 } = {}) {
    this.sink = table.sink();
    this.context = { step: 'out', run, worker: 0, workers: 1, bufferBytes, signal: this.abort.signal };
  }

  /** Throws what a job would reject. */
  async prepare(records: readonly object[]): Promise<unknown[]> {
    if (this.writer === undefined) {
      this.writer = await this.sink.open(this.context);
      onTestFinished(() => this.close());
    }
    for (const record of records) {
      const place = this.sink.route(record);
      if (typeof place === 'string') throw new Error(place);
      await this.writer.write([record]);
    }
    return [(await this.writer.prepare(++this.checkpoint)) ?? []].flat();
  }

  commit(prepared: readonly unknown[], isLast = false): Promise<void> {
    return this.sink.commitAll(prepared, { ...this.context, isLast });
  }

  async write(records: readonly object[], isLast = false): Promise<void> {
    await this.commit(await this.prepare(records), isLast);
  }

  async close(): Promise<void> {
    this.abort.abort();
    await this.writer?.close();
  }
}

let runs = 0;

/** As a job that commits each batch and then ends. */
export async function writeTo(table, ...batches: (readonly object[])[]): Promise<void> {
  const sink = new HandSink(table, { run: `batch${++runs}` });
  for (const [i, batch] of batches.entries()) await sink.write(batch, i === batches.length - 1);
  await sink.close();
}
