import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { range, reaches } from '../runtime/recovery/runs.js';
import { all, idsOf, logFolderOf, pushed, recordsOf, relayHost, take } from './support.js';

const numbered = (first: number, length: number) =>
  pushed(first, length, 3).map((record) => ({ ...record, nth: Math.floor(record.id / 3) + 1 }));
const byId = <T extends { id: number }>(records: T[]): T[] => records.sort((a, b) => a.id - b.id);

test('a savepoint holds unread pushes and unacknowledged batches, and is started from once', async () => {
  const host = relayHost();
  const from = join(host.root, 'saved');
  host.openGate();
  const first = await host.start({ checkpoint: false }, { isGated: true });
  await first.ports.input.push(pushed(0, 5000, 3));
  await first.stop();
  const [acknowledged, unacknowledged] = await take(first.ports.output, 2049);

  rmSync(join(host.root, 'open'));
  const held = await host.start({}, { isGated: true });
  const receipt = await held.ports.input.push(pushed(5000, 100, 3));
  await held.savepoint(from);
  await held.ports.input.push(pushed(-1, 1));
  await held.stop({ deadline: '0ms' }).catch(() => {});
  rmSync(host.dir, { recursive: true });

  const other = relayHost();
  other.openGate();
  const restored = await other.start({ from, workers: 3 }, { isGated: true });
  expect(await restored.ports.totals.get({ key: 0 }, { after: receipt })).toEqual({ key: 0, records: 1700 });
  expect(await restored.ports.input.push(pushed(5100, 10, 3))).toEqual({ input: 'in', offset: 5110 });
  await restored.stop();
  const batches = await all(restored.ports.output);
  expect(batches[0]).toEqual(unacknowledged);
  // The job that it was taken of may have gone on to give out the next ids, so new batches have far higher ones.
  const [, , firstNew] = idsOf(batches);
  expect(firstNew).toBeGreaterThan(2 ** 40);
  expect(idsOf(batches)).toEqual([1, 2, ...range(batches.length - 2).map((i) => firstNew! + i)]);
  expect(byId(recordsOf([acknowledged!, ...batches]))).toEqual(numbered(0, 5110));

  const again = await other.start({ from, workers: 2 }, { isGated: true });
  await again.ports.input.push(pushed(5110, 1, 3));
  await again.stop();
  expect(await all(again.ports.output)).toEqual([{ id: batches.at(-1)!.id + 1, records: numbered(5110, 1) }]);
  expect(again.status().warnings).toEqual([expect.stringContaining('already been started from')]);
});

test('savepoints that are taken while the host pushes and reads lose and repeat nothing', async () => {
  const host = relayHost();
  const from = join(host.root, 'saved');
  const app = await host.start({ workers: 2, checkpoint: '5ms' });
  // Large enough for the log to be trimmed meanwhile.
  const pad = new Uint8Array(100_000);
  const reading = all(app.ports.output);
  let records = 0;
  const pushing = (async () => {
    for (;;) records = (await app.ports.input.push(pushed(records, 3, 3).map((each) => ({ ...each, pad })))).offset;
  })().catch((error: Error) => error.message);
  await reaches(app, ({ recordsOut }) => recordsOut > 40);
  const before = records;
  await app.savepoint(from);
  await app.stop();
  expect(await pushing).toContain('has been stopped');
  const original = await reading;
  expect(idsOf(byId(recordsOf(original)))).toEqual(range(records));

  const start = readdirSync(join(from, 'ports', logFolderOf('output', 'out'))).find((name) => name.endsWith('.start'));
  const acknowledged = original.slice(0, Number.parseInt(start!, 10));
  const restored = await relayHost().start({ from });
  const { offset } = await restored.ports.input.push(pushed(-3, 1));
  await restored.stop();
  const batches = await all(restored.ports.output);
  const found = byId(recordsOf([...acknowledged, ...batches])).slice(1);
  expect(offset).toBeGreaterThan(before);
  expect(restored.status().warnings).toEqual([]);
  expect(found.map(({ pad: _, ...record }) => record)).toEqual(numbered(0, offset - 1));
});

test('an input or output that is gone, with records in its log, has to be discarded', async () => {
  const host = relayHost();
  const app = await host.start();
  await app.ports.input.push(pushed(0, 3));
  await app.stop();
  await expect(host.start({}, { outputId: 'OUT' })).rejects.toThrow(/never acknowledged.*discard: \['out'\]/s);
  await expect(host.start({}, { inputId: 'IN' })).rejects.toThrow(/discard: \['in'\]/);
  expect(idsOf(recordsOf(await take(app.ports.output, 3)))).toEqual([0, 1, 2]);

  const renamed = await host.start({ discard: ['in', 'out'] }, { inputId: 'IN', outputId: 'OUT' });
  expect(await renamed.ports.input.push(pushed(3, 1))).toEqual({ input: 'IN', offset: 1 });
  await renamed.stop();
  expect(await all(renamed.ports.output)).toEqual([{ id: 0, records: [{ key: 0, id: 3, nth: 4 }] }]);

  // All its batches are acknowledged, so this output may go; and the one that comes back has none of its old ones.
  const back = await host.start({ discard: ['IN'] }, { inputId: 'in', outputId: 'out' });
  await back.ports.input.push(pushed(4, 1));
  await back.stop();
  const batches = await all(back.ports.output);
  expect(recordsOf(batches)).toEqual([{ key: 0, id: 4, nth: 5 }]);
  // The host has seen batch 0 of this output, and would skip another.
  expect(batches[0]!.id).toBeGreaterThan(0);
});

// A job's folder with unread pushes, and an unacknowledged batch on each side of a gap. It is never made anew.
test('the logs of format version 1 open', async () => {
  const host = relayHost();
  cpSync(fileURLToPath(new URL('stored/version-1', import.meta.url)), host.dir, { recursive: true });
  const app = await host.start({ workers: 2 });
  expect(await app.ports.input.push(pushed(12, 1, 3))).toEqual({ input: 'in', offset: 13 });
  await app.stop();
  const [first, second, ...rest] = await all(app.ports.output);
  expect([first, second]).toEqual([
    { id: 1, records: numbered(3, 3) },
    { id: 179_828_711_520_100, records: numbered(6, 3) },
  ]);
  expect(byId(recordsOf(rest))).toEqual(numbered(9, 4));
});
