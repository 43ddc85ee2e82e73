import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { OutputBatch } from 'millrace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Feed } from '../harness/feed.js';
import { total } from '../runtime/jobs-on-threads/model.js';
import { range, reaches } from '../runtime/recovery/runs.js';
import { Bucket, gate } from '../runtime/recovery/storage.js';
import flood from './jobs/flood.js';
import {
  all,
  checkpoints,
  commit,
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
  const idle = output[Symbol.asyncIterator]();
  const waiting = idle.next();
  await idle.return!();
  expect(await waiting).toMatchObject({ done: true });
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
  new Feed(host.root).push([{ id: 0, copies: 100_000 }]);
  const app = await host.start();
  await reaches(app, ({ recordsOut }) => recordsOut > 100_000);
  await app.stop();
  const reading = all(app.ports.copies);
  const next = await host.start();
  await next.stop();
  const batches = [...(await reading), ...(await all(next.ports.copies))];
  expect(recordsOf([...new Map(batches.map((batch) => [batch.id, batch])).values()]).length).toBe(100_000);
});

test('a failed job still hands over what it committed, and then the loop throws', async () => {
  const app = await relayHost().start({ dir: undefined, restart: false });
  await commit(app, [0, 1]);
  await app.ports.input.push([...pushed(2, 5000), { key: 0, id: -1, trap: 'always' }]);
  await expect(app.done).rejects.toThrow('the trap sprang');
  const batches: OutputBatch<{ id: number }>[] = [];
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

  test('outlasts its disposal for a loop that is at work, and a loop that comes too late throws', async () => {
    const host = new Host(flood);
    const folders = temporaries(host.root);
    new Feed(host.root).push([{ id: 0, copies: 10_000 }]);
    const app = await host.start({ dir: undefined });
    await reaches(app, ({ recordsOut }) => recordsOut > 10_000);
    let records = 0;
    for await (const batch of app.ports.copies) {
      if (records === 0) await app[Symbol.asyncDispose]();
      records += batch.records.length;
    }
    expect(records).toBe(10_000);
    expect(folders()).toEqual([]);
    await expect(all(app.ports.orders)).rejects.toThrow('has been disposed of');
  });
});

test.each(['auto', 'aligned'] as const)(
  'with %s barriers, 64 MB unacknowledged hold the job back, but not a savepoint or a stop',
  async (alignment) => {
    const host = new Host(flood);
    const feed = new Feed(host.root).push([]);
    let orders = 0;
    const order = (megabytes: number): void => {
      for (const _ of range(megabytes)) feed.push([{ id: orders++, copies: 1024, padBytes: 1024 }]);
    };
    const app = await host.start({ checkpoint: { every: '20ms', alignment } });
    const log = host.logFolder('output', 'copies');
    order(64);
    await reaches(app, () => total(logFilesIn(log).map((name) => statSync(join(log, name)).size)) >= 64 * MEGABYTE);
    // Barriers that may not overtake are put off, so there is nothing to wait for: the pause is a chance to go wrong.
    const goOn = (): Promise<void> => (alignment === 'auto' ? checkpoints(app, 3) : setTimeout(200));
    await goOn();
    order(24);
    await goOn();
    if (alignment === 'auto') expect(app.status().recordsOut).toBeLessThan(76 * 1024);
    await app.savepoint(join(host.root, 'saved'));
    await app.stop();
    expect(app.status()).toMatchObject({ failedCheckpoints: 0, warnings: [] });

    // This run is held from its first batch, which a checkpoint may cut short, until the host reads.
    order(8);
    const earlier = logFilesIn(log);
    const hasNewBatch = (name: string): boolean => /\.(prepared|log)\b/.test(name) && !earlier.includes(name);
    const next = await host.start({ checkpoint: { every: '20ms', alignment } });
    await reaches(next, () => readdirSync(log).some(hasNewBatch));
    let [batches, records] = [0, 0];
    for await (const batch of next.ports.copies) {
      expect(batch.id).toBe(batches++);
      expect(batch.records.findIndex(({ id, copy }) => id * 1024 + copy !== records++)).toBe(-1);
      if (records >= orders * 1024) break;
    }
    expect(records).toBe(orders * 1024);
  },
);

test('large records come in batches of a size that the host can take', async () => {
  const host = new Host(flood);
  new Feed(host.root).push([{ id: 0, copies: 500, padBytes: 40_000 }]).end();
  const app = await host.start({ checkpoint: false });
  await app.done;
  const [first] = await take(app.ports.copies, 1);
  expect(first!.records.length * 40_000).toBeLessThan(4 * MEGABYTE);
});
