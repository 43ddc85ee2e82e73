import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { range, reaches } from '../runtime/recovery/runs.js';
import {
  all,
  commit,
  contentsOf,
  logFilesIn,
  MEGABYTE,
  pushed,
  type Relay,
  recordsOf,
  relayHost,
  take,
} from './support.js';

async function resultsOf(app: Relay): Promise<[id: number, nth: number][]> {
  await app.stop();
  return recordsOf(await all(app.ports.output)).map(({ id, nth }) => [id, nth]);
}

test('a start from a savepoint handles the pushes that came after it, and gives each unacknowledged result once', async () => {
  const host = relayHost();
  const [from, earlier] = [join(host.root, 'saved'), join(host.root, 'earlier')];
  const app = await host.start();
  await app.savepoint(earlier);
  await commit(app, [0, 1]);
  await app.savepoint(from);
  await commit(app, [2, 3]);
  await take(app.ports.output, 2);
  await app.stop();

  const back = await host.start({ from });
  expect(await back.ports.input.push(pushed(4, 1))).toEqual({ input: 'in', offset: 5 });
  await back.stop();
  const [first, ...rest] = await all(back.ports.output);
  expect(first).toEqual({ id: 1, records: [{ key: 0, id: 1, nth: 2 }] });
  expect(recordsOf(rest)).toEqual([2, 3, 4].map((id) => ({ key: 0, id, nth: id + 1 })));
  expect(rest[0]!.id).toBeGreaterThan(3);
  expect(back.status().warnings).toEqual([]);

  const further = await host.start({ from: earlier });
  expect(await resultsOf(further)).toEqual(range(5).map((id) => [id, id + 1]));
  expect(further.status().warnings).toEqual([expect.stringMatching(/^out: .* come again/)]);
});

test('it is refused if those pushes have been trimmed, until they are discarded', async () => {
  const host = relayHost();
  const from = join(host.root, 'saved');
  const app = await host.start();
  await commit(app, [0]);
  await app.savepoint(from);
  await app.ports.input.push({ key: 0, id: 1, pad: new Uint8Array(4 * MEGABYTE) });
  await app.ports.input.push(pushed(2, 1));
  const log = host.logFolder('input', 'in');
  await reaches(app, () => !logFilesIn(log).includes('0.log'));
  await app.stop();

  // The last push is trimmed too if no checkpoint fell between the two.
  const lost = existsSync(join(log, '3.start')) ? 'records 2 to 3' : 'record 2';
  const before = contentsOf(host.dir);
  await expect(host.start({ from })).rejects.toThrow(
    new RegExp(`needs ${lost}, .*another \`dir\`.*discard: \\['in', 'out'\\]`, 's'),
  );
  await expect(host.start({ from, discard: ['in'] })).rejects.toThrow(/never acknowledged.*discard: \['out'\]/s);
  expect(contentsOf(host.dir)).toEqual(before);
  const back = await host.start({ from, discard: ['in', 'out'] });
  await back.ports.input.push(pushed(3, 1));
  expect(await resultsOf(back)).toEqual([
    [0, 1],
    [3, 2],
  ]);
});

test('a job can move away and back, but not over pushes that only the folder has, however alike they are', async () => {
  const host = relayHost();
  const [away, forked, there, back] = ['away', 'forked', 'there', 'back'].map((name) => join(host.root, name));
  const first = await host.start();
  await first.ports.input.push(pushed(0, 1));
  await Promise.all([first.savepoint(there!), first.stop()]);
  const moved = await host.start({ dir: away, from: there });
  await commit(moved, [1]);
  await Promise.all([moved.savepoint(back!), moved.stop()]);

  cpSync(host.dir, forked!, { recursive: true });
  const fork = await host.start({ dir: forked });
  await fork.ports.input.push(pushed(1, 1));
  await resultsOf(fork);
  await expect(host.start({ dir: forked, from: back })).rejects.toThrow(/record 2\b.*discard: \['in'\]/s);

  expect(await resultsOf(await host.start({ from: back }))).toEqual([
    [0, 1],
    [1, 2],
  ]);
});

test('a savepoint that has lost a log is refused', async () => {
  const host = relayHost();
  const from = join(host.root, 'saved');
  const app = await host.start();
  await commit(app, [0]);
  await Promise.all([app.savepoint(from), app.stop()]);
  rmSync(join(from, 'ports'), { recursive: true });
  await expect(relayHost().start({ from })).rejects.toThrow(/saved.ports.* lacks batch 0/s);
});

test('going back to a retained checkpoint is refused if the pushes since are gone', async () => {
  const host = relayHost();
  const app = await host.start({ checkpoint: { every: false, retain: 2 } });
  await app.savepoint(join(host.root, 'for its checkpoint'));
  const fromCheckpoint = app.status().lastCheckpoint!.number;
  await app.ports.input.push(pushed(0, 2));
  await app.stop();
  rmSync(host.logFolder('input', 'in'), { recursive: true });
  await expect(host.start({ fromCheckpoint })).rejects.toThrow(/lacks records 1 to 2.*discard: \['in'\]/s);
});

test('a savepoint that is asked for with the stop has the results of all pushes, so that none comes twice', async () => {
  const host = relayHost();
  const from = join(host.root, 'saved');
  const app = await host.start({ checkpoint: false }, { isGated: true });
  await app.ports.input.push(pushed(0, 3));
  const ended = Promise.all([app.savepoint(from), app.stop()]);
  host.openGate();
  await ended;
  const moved = await host.start({ dir: join(host.root, 'away'), from }, { isGated: true });
  await moved.stop();
  expect(await all(moved.ports.output)).toEqual(await all(app.ports.output));
});
