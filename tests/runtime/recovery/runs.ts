/** What the tests of this folder share: runs of the tally job, and runs in a process that can be killed. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { App, RunOptions, Status } from 'millrace';
import { vi } from 'vitest';
import { type Child, run } from '../../harness/child.js';
import { committedRows } from '../../harness/feed.js';
import { expectSameRows, Scene, settled, until } from '../../harness/scene.js';
import tally, { type Params } from './jobs/tally.js';

export function range(length: number): number[] {
  return Array.from({ length }, (_, i) => i);
}

export function jobFile(name: string): string {
  return fileURLToPath(new URL(`jobs/${name}`, import.meta.url));
}

/** `millrace run` with a scene's folders. */
export function runIn({ root, dir }: { root: string; dir: string }, job: string, ...flags: string[]): Child {
  return run(root, jobFile(job), '--dir', dir, '--checkpoint', '50ms', '--param', `root=${root}`, ...flags);
}

/** Kills the process once `holds`. If it ends before that, what it printed is the test's failure. */
export async function killWhen(child: Child, holds: () => boolean): Promise<void> {
  await child.until(() => child.ending === undefined && holds());
  await child.kill();
}

/** Waits for a status, and fails at once if the job does. */
export async function reaches(app: App, holds: (status: Status) => boolean): Promise<void> {
  await Promise.race([app.done, until(() => holds(app.status()))]);
}

/** While `work` runs, a timeout that this thread sets passes only if the test advances the clock. */
export async function withTimeoutsHeld(work: () => Promise<unknown>): Promise<void> {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  await work().finally(() => vi.useRealTimers());
}

/** The names in a folder that end so, largest file first. */
export function filesIn(folder: string, ending = ''): string[] {
  const names = readdirSync(folder).filter((name) => name.endsWith(ending));
  return names.sort((a, b) => statSync(join(folder, b)).size - statSync(join(folder, a)).size);
}

/** Of a folder in which files come and go. */
export function diskBytes(folder: string): number {
  return readdirSync(folder, { withFileTypes: true }).reduce((sum, entry) => {
    const path = join(folder, entry.name);
    return sum + (entry.isDirectory() ? diskBytes(path) : (statSync(path, { throwIfNoEntry: false })?.size ?? 0));
  }, 0);
}

/** Over 2 MB of state, which `memory: '1MB'` has no room for. */
export const SPILLED = { keys: 400, padBytes: 6000 };

/** Feeds the tally job in rounds of one record for each key. */
export class Tally extends Scene<Params> {
  readonly checkpoints = join(this.dir, 'checkpoints');
  private readonly keys: number[];
  private rounds = 0;

  constructor({ keys = 100, padBytes = 0 } = {}) {
    super(tally, { padBytes });
    this.keys = range(keys);
  }

  /** The record in its middle is the one at which `trap` may spring. */
  round(trap?: string): this {
    this.rounds++;
    this.feed.push(this.keys.map((key) => (trap && key === this.keys.length >> 1 ? { key, trap } : { key })));
    return this;
  }

  end(): this {
    this.feed.end();
    return this;
  }

  override rows<Row = number[]>(): Row[] {
    return committedRows(join(this.root, 'out'));
  }

  /** Waits until all the rounds so far are committed. */
  async committed(app: App): Promise<void> {
    await reaches(app, () => this.rows().length >= this.rounds * this.keys.length);
  }

  /** One run, which takes one more round and is then stopped. */
  async runRound(options: RunOptions): Promise<Status> {
    const app = await this.round().start(options);
    await settled(app, this.keys.length);
    await app.stop();
    return app.status();
  }

  /** Every key has been given each of these counts. By default they are those of a job that never failed. */
  expectCounts(counts = range(this.rounds).map((round) => round + 1)): void {
    expectSameRows(
      this.rows(),
      counts.flatMap((count) => this.keys.map((key) => [key, count])),
    );
  }
}
