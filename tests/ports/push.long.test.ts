import { getEventListeners } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../harness/scene.js';
import { arm } from '../harness/traps.js';
import { range, reaches } from '../runtime/recovery/runs.js';
import checked, { type Sale } from './jobs/checked.js';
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
  watched,
} from './support.js';

const BACKLOG = 16_384;

test('pushes are copied at the call, come in its order, and are refused one by one', async () => {
  const app = await relayHost().start({ workers: 3, dir: undefined, checkpoint: false });
  const { input, output } = app.ports;
  const reused = { key: 0, id: 0, pad: [0] };
  const receipts = range(500).map((id) => {
    reused.id = reused.pad[0] = id;
    return input.push(id % 2 === 0 ? reused : [reused]);
  });
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const refused = [() => {}, Symbol('s'), new (class Unknown {})(), cycle, new Uint8Array(64 * MEGABYTE)].map((pad) =>
    input.push([...pushed(-2, 1), { key: 0, id: -1, pad }]).catch((error: unknown) => error),
  );
  const pad = { big: 2n ** 70n, at: new Date(5), map: new Map([[1, new Set(['é😀'])]]), nothing: undefined, zero: -0 };
  receipts.push(input.push({ key: 0, id: 500, pad }));
  const stopped = app.stop();

  await expect(input.push(pushed(501, 1))).rejects.toThrow(/has been stopped.*step: in/s);
  await expect(input.push(pushed(501, 1), { sginal: 1 } as never)).rejects.toThrow(/sginal/);
  expect(await Promise.all(receipts)).toEqual(range(501).map((i) => ({ input: 'in', offset: i + 1 })));
  const errors = await Promise.all(refused);
  for (const error of errors) expect(error).toMatchObject({ name: 'MillraceError', place: { step: 'in' } });
  expect(String(errors.at(-1))).toContain('over the limit of 64 MB');
  await stopped;
  expect(recordsOf(await all(output))).toEqual(
    range(501).map((id) => ({ key: 0, id, pad: id < 500 ? [id] : pad, nth: id + 1 })),
  );
});

describe('while the job does not read', () => {
  test('an input is full at 16,384 records, and a signal withdraws only a push that waits', async () => {
    const host = relayHost();
    const app = await host.start({}, { isGated: true });
    const { input, output } = app.ports;
    const [early, withdrawing, kept] = range(3).map(() => new AbortController());
    await expect(input.push(pushed(-1, 1), { signal: AbortSignal.abort('never') })).rejects.toBe('never');
    await input.push(pushed(0, BACKLOG - 1));
    expect(await input.push([])).toEqual({ input: 'in', offset: BACKLOG - 1 });
    expect(input.full).toBe(false);
    const admitted = input.push(pushed(BACKLOG - 1, 1), { signal: early!.signal });
    early!.abort();
    await admitted;
    expect(input.full).toBe(true);

    const withdrawn = input.push(pushed(-1, 1), { signal: withdrawing!.signal });
    const waiting = range(3).map((i) => input.push(pushed(BACKLOG * (i + 1), BACKLOG), { signal: kept!.signal }));
    const first = watched(waiting[0]!);
    withdrawing!.abort('gave up');
    await expect(withdrawn).rejects.toBe('gave up');
    await checkpoints(app);
    expect(first.isSettled).toBe(false);

    host.openGate();
    expect((await Promise.all(waiting)).map(({ offset }) => offset / BACKLOG)).toEqual([2, 3, 4]);
    expect(getEventListeners(kept!.signal, 'abort')).toEqual([]);
    await until(() => !input.full);
    await app.stop();
    expect(idsOf(recordsOf(await all(output)))).toEqual(range(4 * BACKLOG));
  });

  test('an input is full at 16 MB; a stop refuses what waits, and leaves the rest for the next run', async () => {
    const host = relayHost();
    const app = await host.start({}, { isGated: true });
    const pad = new Uint8Array(MEGABYTE);
    const fullness = [];
    for (const id of range(16)) {
      fullness.push(app.ports.input.full);
      await app.ports.input.push({ key: 0, id, pad });
    }
    expect([...fullness, app.ports.input.full]).toEqual([...range(16).map(() => false), true]);
    const waiting = app.ports.input.push(pushed(16, 1));
    const stopped = app.stop({ deadline: '12s' });
    await expect(waiting).rejects.toThrow('has been stopped');
    await stopped;
    expect(await all(app.ports.output)).toEqual([]);

    host.openGate();
    const next = await host.start({ workers: 2 }, { isGated: true });
    expect(await next.ports.totals.get({ key: 0 })).toEqual({ key: 0, records: 16 });
    await next.stop();
    expect(idsOf(recordsOf(await all(next.ports.output)))).toEqual(range(16));
  });
});

describe('when nothing reads rejects', () => {
  const sale = (second: number): Sale => ({ shop: 'a', at: second * 1000, cents: 5 });

  test('a push with a bad time, key or value is refused whole; a drain closes windows over the rest', async () => {
    const app = await new Host(checked).start({ workers: 2, dir: undefined });
    const { sales, minutes } = app.ports;
    const bad = [
      [{ ...sale(1), at: 'noon' }, 'sales'],
      [{ ...sale(1), at: Number.NaN }, 'sales'],
      [null, 'sales'],
      [{ ...sale(1), shop: undefined }, 'minutes'],
      [{ ...sale(1), shop: {} }, 'minutes'],
      [{ ...sale(1), cents: 'five' }, 'minutes'],
    ] as const;
    const pushes = bad.flatMap(([record]) => [sales.push(sale(1)), sales.push([sale(2), record as never])]);
    const outcomes = Promise.allSettled([...pushes, sales.push([sale(61), { ...sale(0), at: Date.now() * 2 }])]);
    await app.stop({ drain: true });
    expect((await outcomes).map((outcome) => ('reason' in outcome ? outcome.reason.place.step : 'taken'))).toEqual([
      ...bad.flatMap(([, step]) => ['taken', step]),
      'taken',
    ]);
    expect(recordsOf(await all(minutes))).toMatchObject([
      { start: 0, sales: bad.length, cents: 5 * bad.length },
      { start: 60_000, sales: 1 },
    ]);
    expect(app.status().rejects).toEqual([{ step: 'sales', reason: 'future', count: 1 }]);
  });

  test('a push with a bad sequence is refused, as it would stop the job at every start', async () => {
    const { prices, latest } = (await new Host(checked).start()).ports;
    await expect(prices.push({ item: 'p', version: 'two' as never })).rejects.toThrow(/refused.*step: latest/s);
    const after = await prices.push({ item: 'p', version: 2 });
    expect(await latest.get({ item: 'p' }, { after })).toEqual({ item: 'p', version: 2 });
  });

  test('what is pushed to a job that was drained before is still handled', async () => {
    const host = new Host(checked);
    const app = await host.start();
    await app.ports.prices.push({ item: 'p', version: 1 });
    await app.stop({ drain: true });
    const { prices, latest } = (await host.start()).ports;
    const after = await prices.push({ item: 'p', version: 2 });
    expect(await latest.get({ item: 'p' }, { after })).toEqual({ item: 'p', version: 2 });
  });

  test('after a drain, a push that a window would find late is refused', async () => {
    const host = new Host(checked);
    await (await host.start()).stop({ drain: true });
    const { sales } = (await host.start()).ports;
    const refusal = /refused. Event time has ended in 'minutes'.*step: sales/s;
    await expect(sales.push({ shop: 'a', at: Date.now(), cents: 1 })).rejects.toThrow(refusal);
  });

  test('times that are plainly seconds are refused, however often they are pushed', async () => {
    const { sales } = (await new Host(checked).start()).ports;
    for (const at of [1767225601, 1767225602]) {
      await expect(sales.push({ shop: 'a', at, cents: 1 })).rejects.toThrow(/looks like seconds/);
    }
  });
});

describe('when a step throws', () => {
  test.each([1, 3])('on %i workers, pushes and reads go on through restarts, until the job fails', async (workers) => {
    const host = relayHost();
    const app = await host.start({ workers, restart: { limit: 2, delay: '1ms' } });
    const { input, output, totals } = app.ports;
    const batches: unknown[] = [];
    const reading = (async () => {
      for await (const { records } of output) batches.push(...records);
    })().catch((error: unknown) => error);
    let records = 0;
    for (const restarts of [1, 2]) {
      arm(host.root, 'once');
      await input.push({ key: 0, id: records++, trap: 'once' });
      const reads = [];
      while (app.status().restarts < restarts || reads.length < 20) {
        const after = await input.push({ key: 0, id: records++ });
        reads.push(totals.get({ key: 0 }, { after }).then((row) => row!.records - after.offset));
      }
      expect(Math.min(...(await Promise.all(reads)))).toBeGreaterThanOrEqual(0);
      await reaches(app, () => batches.length >= records);
    }
    expect(batches).toMatchObject(range(records).map((id) => ({ id, nth: id + 1 })));

    const after = await input.push({ key: 0, id: records, trap: 'always' });
    await expect(totals.get({ key: 0 }, { after })).rejects.toThrow(/The job has failed.*the trap sprang/s);
    await expect(input.push(pushed(0, 1))).rejects.toThrow(/The job has failed.*the trap sprang/s);
    expect(await reading).toBe(await app.done.catch((error: unknown) => error));
    expect(batches).toHaveLength(records);
  });

  test.each(['a folder', 'no folder'])('with %s, a stop cuts the delay short and handles the pushes', async (kind) => {
    const host = relayHost();
    const dir = kind === 'a folder' ? host.dir : undefined;
    const app = await host.start({ dir, restart: { delay: '1h', maxDelay: '1h' } });
    arm(host.root, 'once');
    await app.ports.input.push({ key: 0, id: 0, trap: 'once' });
    await reaches(app, ({ restarts }) => restarts === 1);
    await app.ports.input.push(pushed(1, 5000));
    await app.stop({ deadline: '20s' });
    expect(recordsOf(await all(app.ports.output)).length).toBe(5001);
  });
});

test('checkpoints trim the log, but not of what a retained one would read again', async () => {
  const host = relayHost();
  const pad = new Uint8Array(2 * MEGABYTE);
  const logs = (): string[] => logFilesIn(host.logFolder('input', 'in'));
  const app = await host.start({ checkpoint: { every: false, retain: 2 } });
  await app.ports.totals.get({ key: 0 }, { after: await app.ports.input.push(pushed(0, 1)) });
  await app.savepoint(join(host.root, 'for its checkpoint'));
  const fromCheckpoint = app.status().lastCheckpoint!.number;
  for (const id of range(7)) await app.ports.input.push({ key: 0, id: id + 1, pad });
  await app.stop();
  expect(logs()).toHaveLength(4);

  const again = await host.start({ fromCheckpoint, checkpoint: { every: '20ms', retain: 2 } });
  await reaches(again, () => logs().length <= 1);
  expect(await again.ports.totals.get({ key: 0 })).toEqual({ key: 0, records: 8 });
  await again.stop();
  const batches = await all(again.ports.output);
  expect(idsOf(batches)).toEqual(range(batches.length));
  expect(recordsOf(batches).map(({ nth }) => nth)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 2, 3, 4, 5, 6, 7, 8]);

  // The trimming has now run, with each of these two retained.
  const last = await host.start({ fromCheckpoint: again.status().lastCheckpoint!.number - 1 });
  expect(await last.ports.totals.get({ key: 0 })).toEqual({ key: 0, records: 8 });
});

test('a push whose write fails is rejected and never handled, and later ones are', async () => {
  const host = relayHost();
  const app = await host.start({ checkpoint: false });
  const { input } = app.ports;
  const handle = await open(host.root);
  await handle.close();
  // Only the logs are written on this thread.
  const files = Object.getPrototypeOf(handle) as typeof handle;
  const { appendFile } = files;
  const failure = Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  onTestFinished(() => void vi.restoreAllMocks());

  await input.push(pushed(0, 1));
  vi.spyOn(files, 'appendFile').mockImplementationOnce(async function (this: typeof handle, bytes) {
    await appendFile.call(this, (bytes as Buffer).subarray(0, 100));
    throw failure;
  });
  const sharing = [input.push(pushed(-BACKLOG, BACKLOG - 2)), input.push(pushed(-2, 2))];
  for (const push of sharing) await expect(push).rejects.toThrow(/no space left.*step: in/s);
  expect(input.full).toBe(false);
  expect(await input.push(pushed(1, 1))).toEqual({ input: 'in', offset: 2 });
  vi.spyOn(files, 'datasync').mockRejectedValueOnce(failure);
  await expect(input.push(pushed(-1, 1))).rejects.toThrow('no space left');
  await app.stop();

  const next = await host.start();
  await next.stop();
  expect(idsOf(recordsOf(await all(next.ports.output)))).toEqual([0, 1]);
});
