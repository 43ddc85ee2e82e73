import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { decodeFrames, FILE_HEADER } from '../../src/ports/stored/frames.js';
import { Bucket } from '../runtime/recovery/storage.js';
import kept from './jobs/kept.js';
import { copy, finish, remove } from './losses.js';
import { checkpoints, commit, contentsOf, Host, idsOf, pushed, recordsOf, relayHost, take } from './support.js';

/** Leaves the file's first frame. */
function cut(path: string): void {
  const [first] = decodeFrames(path, readFileSync(path)).frames;
  truncateSync(path, FILE_HEADER.length + 16 + first!.parts.length);
}

test("whatever is taken from an output's log, the start names the batches that are gone, and changes nothing", async () => {
  const host = relayHost();
  const [older, whole] = [join(host.root, 'older'), join(host.root, 'whole')];
  const app = await host.start();
  const log = host.logFolder('output', 'out');
  await commit(app, [0, 1]);
  copy(log, older);
  await commit(app, [2, 3]);
  await take(app.ports.output, 2);
  await app.stop();
  copy(host.dir, whole);

  const harms: [harm: () => void, missing: string, left: number[]][] = [
    [() => remove(log), 'batches 1 to 3', []],
    [() => remove(host.dir, 'ports'), 'batches 1 to 3', []],
    [() => remove(log, '3.log'), 'batch 3', [1, 2]],
    [() => remove(log, '1.log'), 'batch 1', [2, 3]],
    [() => truncateSync(join(log, '3.log'), FILE_HEADER.length), 'batch 3', [1, 2]],
    [() => writeFileSync(join(log, '2.log'), 'something else'), 'batch 2', [1, 3]],
    [() => copy(older, log), 'batches 2 to 3', [1]],
  ];
  for (const [harm, missing, left] of harms) {
    copy(whole, host.dir);
    harm();
    const before = contentsOf(host.dir);
    await expect(host.start()).rejects.toThrow(
      new RegExp(`${basename(log)} lacks ${missing}\\b.*discard: \\['out'\\]`, 's'),
    );
    expect(contentsOf(host.dir)).toEqual(before);
    const batches = await finish(await host.start({ discard: ['out'] }));
    expect(idsOf(recordsOf(batches))).toEqual([...left, 99]);
    expect(idsOf(batches.slice(0, -1))).toEqual(left);
    expect(batches.at(-1)!.id).toBeGreaterThan(3);
  }
  await (await host.start()).stop();

  copy(whole, host.dir);
  remove(log, '1.start');
  expect(idsOf(await finish(await host.start()))).toEqual([1, 2, 3, 4]);
});

test('logs that held nothing more may go, or be older copies, and ids do not go back', async () => {
  const host = relayHost();
  const [ports, older] = [join(host.dir, 'ports'), join(host.root, 'older')];
  await finish(await host.start());
  const unread = await host.start();
  await commit(unread, [0]);
  copy(ports, older);
  let lastId = (await finish(unread)).at(-1)!.id;
  for (const [i, harm] of [() => copy(older, ports), () => remove(ports)].entries()) {
    harm();
    const app = await host.start();
    const batches = await finish(app);
    expect(recordsOf(batches)).toEqual([{ key: 0, id: 99, nth: 4 + i }]);
    expect(batches[0]!.id).toBeGreaterThan(lastId);
    expect(app.status().warnings).toEqual([]);
    lastId = batches[0]!.id;
  }
});

test("whatever is taken from an input's log after a crash, the start names the pushes that are gone", async () => {
  const host = relayHost();
  const [older, crashed] = [join(host.root, 'older'), join(host.root, 'crashed')];
  await finish(await host.start());
  const app = await host.start({ checkpoint: false });
  const log = host.logFolder('input', 'in');
  await app.ports.input.push(pushed(1, 1));
  copy(log, older);
  // This push fills the first file.
  await app.ports.input.push({ key: 0, id: 2, pad: new Uint8Array(4 * 2 ** 20) });
  for (const id of [3, 4]) await app.ports.input.push(pushed(id, 1));
  copy(host.dir, crashed);
  await app.stop();

  const harms: [harm: () => void, missing: string, left: number[]][] = [
    [() => remove(log), 'records 2 to 5', []],
    [() => remove(log, '3.log'), 'records 4 to 5', [1, 2]],
    [() => remove(log, '0.log'), 'records 2 to 3', [3, 4]],
    [() => cut(join(log, '3.log')), 'record 5', [1, 2, 3]],
    [() => copy(older, log), 'records 3 to 5', [1]],
  ];
  for (const [harm, missing, left] of harms) {
    copy(crashed, host.dir);
    harm();
    await expect(host.start()).rejects.toThrow(
      new RegExp(`${basename(log)} lacks ${missing}\\b.*discard: \\['in'\\]`, 's'),
    );
    const next = await host.start({ discard: ['in'] });
    const after = await next.ports.input.push(pushed(5, 1));
    expect(after.offset).toBe(6);
    expect(await next.ports.totals.get({ key: 0 }, { after })).toEqual({ key: 0, records: left.length + 2 });
    expect(idsOf(recordsOf(await finish(next)))).toEqual([...left, 5, 99]);
  }

  copy(crashed, host.dir);
  remove(log, '0.start');
  expect(idsOf(recordsOf(await finish(await host.start())))).toEqual([1, 2, 3, 4, 99]);
});

test('a batch that a checkpoint holds and has yet to commit is missed too', async () => {
  const host = relayHost();
  const [storage, crashedStorage, crashed] = [new Bucket(), new Bucket(), join(host.root, 'crashed')];
  const app = await host.start({ checkpoint: { every: false, storage } });
  const log = host.logFolder('output', 'out');
  storage.beforeWrite = (name, bytes) => {
    if (!name.endsWith('.manifest') || crashedStorage.files.size > 0) return;
    for (const file of [...storage.files, [name, bytes] as const]) crashedStorage.files.set(...file);
    copy(host.dir, crashed);
  };
  await app.ports.input.push(pushed(0, 1));
  await app.stop();
  const checkpoint = { storage: crashedStorage };

  copy(crashed, host.dir);
  remove(log, readdirSync(log).find((name) => name.endsWith('.prepared'))!);
  await expect(host.start({ checkpoint })).rejects.toThrow('lacks batch 0');
  copy(crashed, host.dir);
  const batches = await finish(await host.start({ checkpoint }));
  expect([idsOf(batches), idsOf(recordsOf(batches))]).toEqual([
    [0, 1],
    [0, 99],
  ]);
});

test('a prepared file that is deleted under a running job fails it', async () => {
  const host = relayHost();
  const storage = new Bucket();
  const app = await host.start({ checkpoint: { every: false, storage } });
  const log = host.logFolder('output', 'out');
  storage.beforeWrite = (name) => {
    const prepared = readdirSync(log).find((each) => each.endsWith('.prepared'));
    if (name.endsWith('.manifest') && prepared) remove(log, prepared);
  };
  await app.ports.input.push(pushed(0, 1));
  await expect(app.stop()).rejects.toThrow(/\.prepared is damaged: it is missing/);
});

test('logs whose checkpoints are gone keep their batches, and their pushes have to be discarded', async () => {
  const host = relayHost();
  const app = await host.start();
  await app.ports.input.push(pushed(0, 3));
  await app.stop();
  remove(host.dir, 'checkpoints');
  await expect(host.start()).rejects.toThrow(/no checkpoint.*discard: \['in'\]/s);
  const batches = await finish(await host.start({ discard: ['in'] }));
  expect(idsOf(batches)).toEqual([0, 1]);
  expect(idsOf(recordsOf(batches))).toEqual([0, 1, 2, 99]);
});

describe('with its checkpoints in another storage, a job', () => {
  test('needs no folder once it was stopped and its outputs were read', async () => {
    const host = relayHost();
    const options = { dir: undefined, checkpoint: { storage: new Bucket() } };
    const [first] = await finish(await host.start(options));
    const next = await host.start(options);
    const [second] = await finish(next);
    expect(second!.records).toEqual([{ key: 0, id: 99, nth: 2 }]);
    expect(second!.id).toBeGreaterThan(first!.id);
    expect(next.status().warnings).toEqual([]);
  });

  test('does not go on without batches that were not acknowledged, unless they are discarded, which acts once', async () => {
    const host = relayHost();
    const checkpoint = { storage: join(host.root, 'elsewhere') };
    const app = await host.start({ checkpoint });
    await app.ports.input.push(pushed(0, 3));
    await app.stop();
    remove(host.dir);
    await expect(host.start({ checkpoint })).rejects.toThrow(/lacks batch 0.*discard: \['out'\]/s);
    const next = await host.start({ checkpoint, discard: ['out'] });
    expect(await next.ports.input.push(pushed(3, 1))).toEqual({ input: 'in', offset: 4 });
    const batches = await finish(next);
    expect(recordsOf(batches)[0]).toEqual({ key: 0, id: 3, nth: 4 });
    expect(batches[0]!.id).toBeGreaterThan(0);

    const later = await host.start({ checkpoint, discard: ['out'] });
    await later.ports.input.push(pushed(4, 1));
    await later.stop();
    remove(host.dir);
    await expect(host.start({ checkpoint, discard: ['out'] })).rejects.toThrow(/discard: \['out@\d+'\]/);
  });

  test('does not go on after a crash without its folder, or with an older copy', async () => {
    const host = relayHost();
    const [storage, older, crashed] = ['elsewhere', 'older', 'crashed'].map((name) => join(host.root, name));
    const checkpoint = { every: false, storage } as const;
    for (const isFirst of [true, false]) {
      const app = await host.start({ checkpoint });
      await app.ports.input.push(pushed(0, 1));
      copy(storage!, crashed!);
      await finish(app);
      if (isFirst) copy(host.dir, older!);
      const lost = host.start({ dir: join(host.root, 'empty'), checkpoint: { storage: crashed } });
      await expect(lost).rejects.toThrow(/may have been pushed.*discard: \['in'\]/s);
    }
    const stale = host.start({ dir: older, checkpoint: { storage: crashed } });
    await expect(stale).rejects.toThrow(/older copy.*discard: \['in'\]/s);
  });

  test('learns from the checkpoint alone of batches that a copy of its folder lacks', async () => {
    const host = relayHost();
    const [storage, older, crashed] = [new Bucket(), join(host.root, 'older'), new Bucket()];
    const app = await host.start({ checkpoint: { every: '20ms', storage } });
    copy(host.dir, older);
    await commit(app, [0]);
    await checkpoints(app);
    for (const [name, bytes] of storage.files) crashed.files.set(name, bytes);
    await app.stop();
    const stale = host.start({ dir: older, checkpoint: { storage: crashed } });
    await expect(stale).rejects.toThrow(/lacks batch 0.*discard: \['in', 'out'\]/s);
  });
});

test('a job goes on from its kept tables without its logs only if they are discarded, or it has no `dir`', async () => {
  const host = new Host(kept);
  const [first] = await finish(await host.start());
  remove(host.dir);
  await expect(host.start()).rejects.toThrow(/kept table.*discard: \['in', 'out'\]/s);
  let lastId = first!.id;
  for (const [i, options] of [{ discard: ['in', 'out'] }, { dir: undefined }].entries()) {
    const app = await host.start(options);
    expect(await app.ports.totals.get({ key: 0 })).toEqual({ key: 0, records: 1 + i });
    const [batch] = await finish(app);
    expect(batch!.id).toBeGreaterThan(lastId);
    lastId = batch!.id;
  }
});
