import { getEventListeners } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Receipt } from 'millrace';
import { expect, test, vi } from 'vitest';
import { arm } from '../harness/traps.js';
import { range, reaches } from '../runtime/recovery/runs.js';
import { Bucket, gate } from '../runtime/recovery/storage.js';
import paths, { type Sale } from './jobs/paths.js';
import stuck from './jobs/stuck.js';
import { all, checkpoints, Host, pushed, relayHost, watched } from './support.js';

const TABLES = ['direct', 'processed', 'grouped', 'looked', 'broadcast', 'joined', 'beside', 'both'] as const;
const SHOPS = ['a', 'b', 'c', 'd'];

class Shops {
  readonly host = new Host(paths);
  /** To each shop, a cent each. */
  private sold = 0;

  constructor() {
    writeFileSync(join(this.host.root, 'sales.csv'), 'id,shop,cents\n-1,filed,7\n');
  }

  sales(each: number): Sale[] {
    const first = this.sold * SHOPS.length;
    this.sold += each;
    return range(each * SHOPS.length).map((i) => ({ id: first + i, shop: SHOPS[i % SHOPS.length]!, cents: 1 }));
  }

  /** All at once, so that no read gives the job time for another. */
  async expectAllSold({ ports }: Awaited<ReturnType<Shops['host']['start']>>, after?: Receipt): Promise<void> {
    const read = async (name: (typeof TABLES)[number]) => {
      const rows = await Promise.all(SHOPS.map((shop) => ports[name].get({ shop }, { after })));
      return [name, rows.map((row) => row?.cents)];
    };
    expect(await Promise.all(TABLES.map(read))).toEqual(TABLES.map((name) => [name, SHOPS.map(() => this.sold)]));
  }
}

test.each([1, 3])('on %i workers, a read with a receipt sees that push over every path', async (workers) => {
  const shops = new Shops();
  const app = await shops.host.start({ workers, checkpoint: '100ms' });
  const { sales, refunds, both, rejected, latest } = app.ports;
  const { signal } = new AbortController();
  for (const round of range(12)) {
    await shops.expectAllSold(app, await sales.push(shops.sales(round % 6 === 5 ? 600 : 1)));

    const refund = await refunds.push({ id: round, shop: 'refunds', cents: -1 });
    expect(await both.get({ shop: 'refunds' }, { after: refund })).toEqual({ shop: 'refunds', cents: -1 - round });
    // This table is not fed by that input.
    expect(await latest.get({ id: 0 }, { after: refund })).toEqual({ id: 0, shop: 'a', cents: 1 });

    const after = await refunds.push({ id: round, shop: null as never, cents: 0 });
    expect(await all(rejected.scan({}, { after, signal }))).toEqual([{ step: 'both', records: round + 1 }]);
  }
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test('receipts hold behind a slow sink, and after a run that was cut off with records in flight', async () => {
  const shops = new Shops();
  const checkpoint = { every: '50ms', alignment: 'unaligned' } as const;
  const app = await shops.host.start({ workers: 2, checkpoint, mailboxMemory: '256KB' }, { isNoisy: true });
  // These take the count of writes well beyond where the next run's begins.
  for (const _ of range(30)) await app.ports.sales.push(shops.sales(1));
  await shops.expectAllSold(app, await app.ports.sales.push(shops.sales(1)));
  await checkpoints(app);
  await reaches(app, ({ lastCheckpoint }) => lastCheckpoint!.inFlightBytes > 0);
  const old = await app.ports.sales.push(shops.sales(1000));
  await expect(app.stop({ deadline: '0ms' })).rejects.toThrow('cut off');

  const next = await shops.host.start({ workers: 3, checkpoint, mailboxMemory: '256KB' }, { isNoisy: true });
  await Promise.all([shops.expectAllSold(next), shops.expectAllSold(next, JSON.parse(JSON.stringify(old)))]);
  for (const _ of range(2)) await shops.expectAllSold(next, await next.ports.sales.push(shops.sales(1)));
  await next.stop({ deadline: '0ms' }).catch(() => {});
});

test('a scan goes on through a restart, and a read made during it has all that was pushed by then', async () => {
  const host = relayHost();
  const storage = new Bucket();
  const app = await host.start({ workers: 2, checkpoint: { every: false, storage }, restart: { delay: '0ms' } });
  const { input, totals } = app.ports;
  const keys = [];
  for await (const { key } of totals.scan({}, { after: await input.push(pushed(0, 6000, 6000)) })) {
    if (keys.push(key) > 1) continue;
    const recovery = gate();
    storage.beforeRead = () => recovery.opened;
    arm(host.root, 'once');
    await input.push({ key: 0, id: -1, trap: 'once' });
    await reaches(app, ({ restarts }) => restarts === 1);
    for (const _ of range(10)) await input.push(pushed(0, 1500));
    const reading = totals.get({ key: 0 });
    recovery.open();
    expect(await reading).toEqual({ key: 0, records: 15_002 });
  }
  expect(keys.sort((a, b) => a - b)).toEqual(range(6000));
});

test('a read that waits ends with its signal or with the job, and one that is mistaken says how', async () => {
  const host = relayHost();
  const app = await host.start({ workers: 2 }, { isGated: true });
  const { input, totals } = app.ports;
  const after = await input.push(pushed(0, 1));
  const controller = new AbortController();
  const { signal } = controller;
  const aborted = Promise.allSettled([
    totals.get({ key: 0 }, { after, signal }),
    all(totals.scan({}, { after, signal })),
  ]);
  const waiting = totals.get({ key: 0 }, { after });
  const watch = watched(waiting);
  await checkpoints(app);
  controller.abort('too slow');
  expect(await aborted).toEqual(range(2).map(() => ({ status: 'rejected', reason: 'too slow' })));
  await expect(totals.get({ key: 0 }, { signal })).rejects.toBe('too slow');

  for (const key of [undefined, null, 0, 'key'])
    await expect(totals.get(key as never)).rejects.toThrow(/The key is .* an object with the fields.*step: totals/s);
  for (const key of [{}, { key: null }, { key: Number.NaN }, { key: [0] }, [0]])
    await expect(totals.get(key as never)).rejects.toThrow(/Give each field a string, number.*step: totals/s);
  for (const prefix of [null, 0, { records: 1 }, { key: 0, records: 1 }, { key: undefined }])
    await expect(all(totals.scan(prefix as never))).rejects.toThrow(/The prefix is .*step: totals/s);
  const receipts = [null, 1, {}, Promise.resolve(after), { ...after, input: 'out' }, { input: 'in' }];
  for (const receipt of [...receipts, ...[-1, 2, Number.NaN].map((offset) => ({ ...after, offset }))])
    await expect(totals.get({ key: 0 }, { after: receipt as never })).rejects.toThrow('Give it what a push to this');
  await expect(totals.get({ key: 0 }, after as never)).rejects.toThrow(/input.*after/s);
  expect(() => app.ports.numbered).toThrow(/Only inputs, outputs and tables reach the host.*numbered.*output\(id\)/);
  expect(Object.keys({ ...app.ports })).toEqual(['input', 'output', 'totals']);

  expect(watch.isSettled).toBe(false);
  await app.stop({ deadline: '0ms' }).catch(() => {});
  await expect(waiting).rejects.toThrow(/The job has (failed|ended)/);
  await expect(all(totals.scan())).rejects.toThrow(/The job has (failed|ended)/);
});

test('a table that is held back hides the rows that the clock has expired meanwhile', async () => {
  const app = await new Host(stuck).start({ checkpoint: false });
  const { input, table } = app.ports;
  expect(await table.get({ id: -1 }, { after: await input.push({ id: -1 }) })).toEqual({ id: -1 });
  await input.push(range(10_000).map((id) => ({ id })));
  await vi.waitUntil(async () => (await table.get({ id: -1 })) === undefined, { timeout: 30_000, interval: 100 });
  await expect(app.stop({ deadline: '0ms' })).rejects.toThrow('cut off');
});
