/** One test's folder, and the runs of a job in it. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { type App, type Job, MillraceError, type Reject, type RunOptions, type Status, start } from 'millrace';
import { expect, onTestFinished, vi } from 'vitest';
import { folderWith } from './child.js';
import { captured, Feed, POLL_MS } from './feed.js';

export class Scene<Params> {
  readonly root: string;
  readonly dir: string;
  readonly feed: Feed;

  constructor(
    private readonly job: Job<void, Params & { root: string }>,
    private readonly params: NoInfer<Params>,
    files: Record<string, string> = {},
  ) {
    this.root = folderWith(files);
    this.dir = join(this.root, 'state');
    this.feed = new Feed(this.root);
  }

  async start(options: RunOptions, changed: Partial<Params> = {}): Promise<App> {
    const params = { ...this.params, ...changed, root: this.root };
    const job = this.job as Job<void, object>;
    const app = await start(job, { dir: this.dir, checkpoint: '50ms', ...options, params });
    app.done.catch(() => {}); // a test that expects a failure may look only later
    onTestFinished(() => app.stop().catch(() => {}));
    return app;
  }

  async finish(options: RunOptions, changed: Partial<Params> = {}): Promise<Status> {
    const app = await this.start(options, changed);
    await app.done;
    return app.status();
  }

  async failure(options: RunOptions, changed: Partial<Params> = {}): Promise<MillraceError> {
    const error = await this.finish(options, changed).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(MillraceError);
    return error as MillraceError;
  }

  rows<Row = Record<string, unknown>>(name = 'out'): Row[] {
    return captured<Row>(this.root, name);
  }

  rejects(): Reject[] {
    return this.rows<Reject>('rejects');
  }
}

export function jobFile(name: string): string {
  return fileURLToPath(new URL(`../runtime/jobs-on-threads/jobs/${name}`, import.meta.url));
}

export async function until(holds: () => boolean): Promise<void> {
  await vi.waitUntil(holds, { timeout: 60_000, interval: POLL_MS });
}

/** Waits until this run has read `records` in all, and has committed what they gave rise to. */
export async function settled(app: App, records: number): Promise<void> {
  const reached = (holds: (status: Status) => boolean) => Promise.race([app.done, until(() => holds(app.status()))]);
  await reached(({ recordsIn }) => recordsIn >= records);
  // The checkpoint in progress may have begun too early, and watermarks need a round trip between workers.
  const enough = app.status().checkpoints + 3;
  await reached(({ checkpoints }) => checkpoints >= enough);
}

/** The size of each partition's LMDB. They exist only once something is evicted, and until a run ends cleanly. */
export function evictedBytes(dir: string): number[] {
  const evicted = join(dir, 'millrace-evicted');
  const paths = existsSync(evicted) ? readdirSync(evicted).map((name) => join(evicted, name, 'data.mdb')) : [];
  return paths.filter((path) => existsSync(path)).map((path) => statSync(path).size);
}

/** Compares as multisets, and shows only the first differences: a diff of all the rows would take minutes. */
export function expectSameRows(actual: readonly unknown[], expected: readonly unknown[]): void {
  const surplus = new Map<string, number>();
  for (const row of actual.map(textOf)) surplus.set(row, (surplus.get(row) ?? 0) + 1);
  for (const row of expected.map(textOf)) surplus.set(row, (surplus.get(row) ?? 0) - 1);
  const some = (sign: number) => [...surplus].flatMap(([row, n]) => (n * sign > 0 ? [row] : [])).slice(0, 5);
  expect(expected.length).toBeGreaterThan(0);
  expect({ rows: actual.length, extra: some(1), missing: some(-1) }).toEqual({
    rows: expected.length,
    extra: [],
    missing: [],
  });
}

function textOf(row: unknown): string {
  return JSON.stringify(row, (_, value) => {
    if (typeof value === 'bigint' || Object.is(value, -0) || value === undefined) return { special: inspect(value) };
    if (typeof value === 'number' && !Number.isFinite(value)) return { special: inspect(value) };
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
