/** What the tests of changed jobs share: runs in one folder, each of which shows its tables before it stops. */
import { join } from 'node:path';
import type { App, Job, RunOptions, TablePort } from 'millrace';
import { Feed } from '../../harness/feed.js';
import { Scene, settled } from '../../harness/scene.js';

export const START = Date.UTC(2026, 0, 1);

export type Row = Record<string, unknown>;

export async function rowsIn(app: App, table: string): Promise<Row[]> {
  const rows = [];
  for await (const row of (app.ports as Record<string, TablePort<Row, []>>)[table]!.scan()) rows.push(row);
  return rows;
}

export class Changing<Params> extends Scene<Params> {
  /** A second source, with a watermark of its own. */
  readonly asks = new Feed(join(this.root, 'asks')).push([]);

  constructor(job: Job<unknown, Params & { root: string }>, params: NoInfer<Params>) {
    super(job as Job<void, Params & { root: string }>, params);
  }

  /** One run, which takes these records and is then stopped. */
  async run(
    options: RunOptions,
    changed: Partial<Params>,
    { writes = [], asks = [] }: { writes?: readonly unknown[]; asks?: readonly unknown[] } = {},
  ): Promise<{ tables: Record<string, Row[]>; warnings: string[] }> {
    this.feed.push(writes);
    this.asks.push(asks);
    const app = await this.start(options, changed);
    await settled(app, writes.length + asks.length);
    const tables: Record<string, Row[]> = {};
    for (const name of Object.keys(app.ports)) tables[name] = await rowsIn(app, name);
    await app.stop();
    return { tables, warnings: app.status().warnings };
  }
}
