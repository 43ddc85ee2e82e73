import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { App, Batch } from 'millrace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Feed } from '../e2e/feed.js';
import { total } from '../e2e/model.js';
import { range, reaches } from '../recovery/runs.js';
import { Bucket, gate } from '../recovery/storage.js';
import flood from './jobs/flood.js';
import {
  all,
  checkpoints,
  Host,
  idsOf,
  logFilesIn,
  MEGABYTE,
  pushed,
  recordsOf,
  relayHost,
  take,
  watched,
} from './support.js';

type Relay = Awaited<ReturnType<ReturnType<typeof relayHost>['start']>>;

/** Commits a batch for each of these ids. */
async function commit(app: Relay, ids: readonly number[]): Promise<void> {
  for (const id of ids) {
    const { recordsOut } = app.status();
    await app.ports.input.push(pushed(id, 1));
    await reaches(app, (status) => status.recordsOut > recordsOut);
    await checkpoints(app);
  }
}

test('a batch comes only once its checkpoint is stored', async () => {
  const storage = new Bucket();
  const app = await relayHost().start({ checkpoint: { every: false, storage } });
  const [writing, written] = [gate(), gate()];
  storage.beforeWrite = (name) => name.endsWith('.manifest') && Promise.all([writing.open(), written.opened]);
  const first = take(app.ports.output, 1);
  const watch = watched(first);
  await app.ports.input.push(pushed(0, 1));
  const stopped = app.stop();
  await writing.opened;
  expect(await app.ports.totals.get({ key: 0 })).toEqual({ key: 0, records: 1 });
  expect(watch.isSettled).toBe(false);
  written.open();
  expect(await first).toEqual([{ id: 0, records: [{ key: 0, id: 0, nth: 1 }] }]);
  await stopped;
});

test('only asking for the next batch acknowledges one, for one reader at a time, from run to run', async () => {
  const host = relayHost();
  const batch = (id: number) => ({ id, records: [{ key: 0, id, nth: id + 1 }] });
  const app = await host.start();
  const { output } = app.ports;
  await commit(app, range(5));
  expect(await take(output, 2)).toEqual([batch(0), batch(1)]);
  for await (const { records } of output) {
    await expect(take(output, 1)).rejects.toThrow(/already has a reader.*step: out/s);
    await expect(take(output, 1)).rejects.toThrow('already has a reader');
    (records as unknown[]).length = 0;
    break;
  }
  expect(await take(output, 1)).toEqual([batch(1)]);
  await app.stop();
  expect(await take(output, 2)).toEqual([batch(1), batch(2)]);

  const next = await host.start({ workers: 3 });
  expect(await all(output)).toEqual([]);
  expect(await take(next.ports.output, 2)).toEqual([batch(2), batch(3)]);
  await next.stop();
  expect(await all(output)).toEqual([]);
  expect(await all(next.ports.output)).toEqual([batch(3), batch(4)]);
  expect(await all(next.ports.output)).toEqual([]);

  const last = await host.start();
  await commit(last, [5]);
  expect(await take(last.ports.output, 1)).toEqual([batch(5)]);
});

test("a job starts in its folder while the last run's reader is still at work", async () => {
  const host = new Host(flood);
  new Feed(host.root).push([{ id: 0, copies: 300_000 }]);
  const app = await host.start();
  await reaches(app, ({ recordsOut }) => recordsOut > 300_000);
  await app.stop();
  const reading = all(app.ports.copies);
  const next = await host.start();
  await next.stop();
  const batches = [...(await reading), ...(await all(next.ports.copies))];
  expect(recordsOf([...new Map(batches.map((batch) => [batch.id, batch])).values()]).length).toBe(300_000);
});

test('a failed job still hands over what it committed, and then the loop throws', async () => {
  const app = await relayHost().start({ dir: undefined, restart: false });
  await commit(app, [0, 1]);
  await app.ports.input.push([...pushed(2, 5000), { key: 0, id: -1, trap: 'always' }]);
  await expect(app.done).rejects.toThrow('the trap sprang');
  const batches: Batch<{ id: number }>[] = [];
  await expect(async () => {
    for await (const batch of app.ports.output) batches.push(batch);
  }).rejects.toThrow('the trap sprang');
  const ids = idsOf(recordsOf(batches));
  expect(ids).toEqual(range(Math.max(ids.length, 2)));
  await expect(all(app.ports.output)).rejects.toThrow('the trap sprang');
});

describe('a temporary folder', () => {
  function temporaries(root: string): () => string[] {
    vi.stubEnv('TMPDIR', root);
    onTestFinished(() => void vi.unstubAllEnvs());
    return () => readdirSync(root).filter((name) => name.startsWith('millrace-'));
  }

  test('outlasts a finite job until each of its outputs has been read', async () => {
    const host = new Host(flood);
    const folders = temporaries(host.root);
    new Feed(host.root).push(range(3).map((id) => ({ id, copies: 5000 }))).end();
    const app = await host.start({ dir: undefined, workers: 2 });
    await app.done;
    const batches = await all(app.ports.copies);
    expect(idsOf(batches)).toEqual(range(batches.length));
    expect(recordsOf(batches).map(({ id, copy }) => id * 5000 + copy)).toEqual(range(15_000));
    expect(folders()).toHaveLength(1);
    expect(idsOf(recordsOf(await all(app.ports.orders)))).toEqual([0, 1, 2]);
    expect(folders()).toEqual([]);
  });

  test('goes when the job is disposed of, and a loop that this cuts short does not end as if it had all', async () => {
    const host = relayHost();
    const folders = temporaries(host.root);
    const app = await host.start({ dir: undefined });
    await app.ports.input.push(pushed(0, 10_000));
    const reader = app.ports.output[Symbol.asyncIterator]();
    const first = await reader.next();
    expect(folders()).toHaveLength(1);
    await app[Symbol.asyncDispose]();
    expect(app.status().state).toBe('stopped');
    expect(folders()).toEqual([]);
    const outcome = await all({ [Symbol.asyncIterator]: () => reader }).then(
      (rest) => recordsOf([first.value, ...rest]).length,
      (error: Error) => error.name,
    );
    expect([10_000, 'MillraceError']).toContain(outcome);
  });
});

describe('with 64 MB unacknowledged', () => {
  /** 1 MB a read. */
  const orders = (first: number, length: number) =>
    range(length).map((i) => ({ id: first + i, copies: 1024, padBytes: 1024 }));
  const ORDERS = 84;

  /** Has the job commit just over the limit, which 64 orders are, and then feeds it more than its mailboxes hold. */
  async function fill(feed: Feed, app: App, log: string): Promise<void> {
    feed.push(orders(0, 64));
    const committedBytes = (): number => total(logFilesIn(log).map((name) => statSync(join(log, name)).size));
    await reaches(app, () => committedBytes() >= 64 * MEGABYTE);
    await checkpoints(app, 1);
    for (const order of orders(64, ORDERS - 64)) feed.push([order]);
    await checkpoints(app, 4);
  }

  async function expectAll(output: AsyncIterable<Batch<{ id: number; copy: number }>>): Promise<void> {
    let [batches, records] = [0, 0];
    for await (const batch of output) {
      expect(batch.id).toBe(batches++);
      expect(batch.records.findIndex(({ id, copy }) => id * 1024 + copy !== records++)).toBe(-1);
      if (records >= ORDERS * 1024) break;
    }
    expect(records).toBe(ORDERS * 1024);
  }

  test('the job is held back, checkpoints go on, and reading frees it', async () => {
    const host = new Host(flood);
    const feed = new Feed(host.root).push([]);
    const app = await host.start();
    await fill(feed, app, host.logFolder('output', 'copies'));
    expect(app.status().recordsOut).toBeLessThan(76 * 1024);
    await expectAll(app.ports.copies);
    expect(app.status()).toMatchObject({ failedCheckpoints: 0, warnings: [] });
  });

  test.each(['auto', 'aligned'] as const)('a savepoint and a stop work, with %s barriers', async (alignment) => {
    const host = new Host(flood);
    const feed = new Feed(host.root).push([]);
    const app = await host.start({ restart: false, checkpoint: { every: '20ms', alignment, timeout: '15s' } });
    await fill(feed, app, host.logFolder('output', 'copies'));
    await app.savepoint(join(host.root, 'saved'));
    await app.stop();
    await expectAll((await host.start({ workers: 2 })).ports.copies);
  });
});

test('large records come in batches of a size that the host can take', async () => {
  const host = new Host(flood);
  new Feed(host.root).push([{ id: 0, copies: 2048, padBytes: 40_000 }]).end();
  const app = await host.start({ checkpoint: false });
  await app.done;
  const [first] = await take(app.ports.copies, 1);
  expect(first!.records.length * 40_000).toBeLessThan(64 * MEGABYTE);
});
