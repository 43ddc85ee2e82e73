/** Runs of a job with ports in one test's folder, and ways to read them. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type App, type Job, type OutputBatch, type RunOptions, start } from 'millrace';
import { onTestFinished } from 'vitest';
import { folderWith } from '../harness/child.js';
import { range, reaches } from '../runtime/recovery/runs.js';
import relay, { type Pushed } from './jobs/relay.js';

export const MEGABYTE = 2 ** 20;

export class Host<Ports, Params> {
  readonly root = folderWith();
  readonly dir = join(this.root, 'state');

  constructor(private readonly job: Job<Ports, Params>) {}

  async start(options: RunOptions = {}, changed: Partial<Params> = {}): Promise<App<Ports>> {
    const params = { ...changed, root: this.root };
    const job = this.job as Job<Ports, object>;
    const app = await start(job, { dir: this.dir, workers: 1, checkpoint: '20ms', ...options, params });
    app.done.catch(() => {}); // a test that expects a failure may look only later
    onTestFinished(() => app[Symbol.asyncDispose]().then(undefined, () => {}));
    return app;
  }

  openGate(): void {
    writeFileSync(join(this.root, 'open'), '');
  }

  logFolder(kind: 'input' | 'output', id: string): string {
    const [run] = readdirSync(join(this.dir, 'ports'));
    return join(this.dir, 'ports', run!, logFolderOf(kind, id));
  }
}

export const relayHost = () => new Host(relay);

export function logFolderOf(kind: 'input' | 'output', id: string): string {
  return `${kind}-${Buffer.from(id).toString('hex')}`;
}

export function logFilesIn(folder: string): string[] {
  return readdirSync(folder).filter((name) => name.endsWith('.log'));
}

/** The contents of every file under `folder`, by path. */
export function contentsOf(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'latin1')]));
}

export function jobFile(name: string): string {
  return fileURLToPath(new URL(`jobs/${name}`, import.meta.url));
}

/** Records with the ids from `first` on, over `keys` keys. */
export function pushed(first: number, length: number, keys = 1): Pushed[] {
  return range(length).map((i) => ({ key: (first + i) % keys, id: first + i }));
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

/** Reads until it has that many records, and leaves the last batch unacknowledged. */
export async function take<T>(output: AsyncIterable<OutputBatch<T>>, records: number): Promise<OutputBatch<T>[]> {
  const batches = [];
  let left = records;
  for await (const batch of output) {
    batches.push(batch);
    left -= batch.records.length;
    if (left <= 0) break;
  }
  return batches;
}

export function recordsOf<T>(batches: readonly OutputBatch<T>[]): T[] {
  return batches.flatMap(({ records }) => records);
}

export function idsOf(items: readonly { id: number }[]): number[] {
  return items.map(({ id }) => id);
}

/** The checkpoint in progress may have begun too early, so two are the least that cover all that has happened. */
export async function checkpoints(app: App, more = 2): Promise<void> {
  const enough = app.status().checkpoints + more;
  await reaches(app, (status) => status.checkpoints >= enough);
}

export function watched(promise: Promise<unknown>): { isSettled: boolean } {
  const watch = { isSettled: false };
  const settle = (): void => {
    watch.isSettled = true;
  };
  promise.then(settle, settle);
  return watch;
}

export type Relay = Awaited<ReturnType<ReturnType<typeof relayHost>['start']>>;

/** Commits a batch for each of these ids. */
export async function commit(app: Relay, ids: readonly number[]): Promise<void> {
  for (const id of ids) {
    const { recordsOut } = app.status();
    await app.ports.input.push(pushed(id, 1));
    await reaches(app, (status) => status.recordsOut > recordsOut);
    await checkpoints(app);
  }
}
