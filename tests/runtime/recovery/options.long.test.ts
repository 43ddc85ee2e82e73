import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunOptions } from 'millrace';
import { expect, test } from 'vitest';
import { Scene } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import busy, { PASSING } from './jobs/busy.js';
import slowed, { type Params } from './jobs/slowed.js';
import { filesIn, reaches, runIn, SPILLED, Tally } from './runs.js';
import { Bucket } from './storage.js';

test('with minPause, that long passes between two checkpoints, whatever the interval', async () => {
  const storage = new Bucket();
  const times: number[] = [];
  storage.beforeWrite = (name) => name.endsWith('.manifest') && name !== '0.manifest' && times.push(performance.now());
  const scene = new Tally().round();
  const app = await scene.start({ workers: 1, checkpoint: { every: '1ms', minPause: '150ms', storage } });
  await reaches(app, ({ checkpoints }) => checkpoints >= 3);

  expect(Math.min(times[1]! - times[0]!, times[2]! - times[1]!)).toBeGreaterThanOrEqual(150);
});

test('in at-least-once mode, a restart and a rescale lose no record', async () => {
  const scene = new Tally();
  const checkpoint = { every: '5ms', mode: 'at-least-once' } as const;
  await scene.runRound({ workers: 3, checkpoint });
  scene.expectCounts();
  arm(scene.root, 'throw');
  const status = await scene.round().round('throw').end().finish({ workers: 2, checkpoint });

  expect(status.restarts).toBe(1);
  expect(scene.rows<number[]>().filter(([, count]) => count === 3)).toHaveLength(100);
});

test('with compress switched from run to run, files are smaller while it is on, and every run reads them', async () => {
  const scene = new Tally(SPILLED);
  const sizes = [];
  for (const [workers, compress] of [
    [1, true],
    [1, false],
    [2, true],
  ] as const) {
    const before = existsSync(scene.checkpoints) ? filesIn(scene.checkpoints) : [];
    const app = await scene.round().start({ workers, memory: '1MB', checkpoint: { every: false, compress } });
    await reaches(app, ({ recordsIn }) => recordsIn === SPILLED.keys);
    await app.stop();
    const added = filesIn(scene.checkpoints).filter((name) => !before.includes(name));
    sizes.push(added.reduce((sum, name) => sum + statSync(join(scene.checkpoints, name)).size, 0));
    expect(app.status().lastCheckpoint!.writtenBytes).toBeGreaterThanOrEqual(sizes.at(-1)! * 0.9);
  }

  expect(Math.max(sizes[0]!, sizes[2]!)).toBeLessThan(sizes[1]! / 5);
  scene.expectCounts();
});

test('with retain, fromCheckpoint goes back once, also with spilled state, and names what it can choose', async () => {
  const scene = new Tally(SPILLED);
  const options = { workers: 1, memory: '1MB', checkpoint: { every: false, retain: 2 } } as const;
  const stopAfter = async (records: number, more: RunOptions = {}) => {
    const app = await scene.start({ ...options, ...more });
    await reaches(app, ({ recordsIn }) => recordsIn >= records);
    await app.stop();
    return app.status();
  };
  for (let run = 0; run < 3; run++) {
    scene.round();
    await stopAfter(SPILLED.keys);
  }
  expect(filesIn(scene.checkpoints, '.manifest').sort()).toEqual(['2.manifest', '3.manifest']);

  const { message } = await scene.failure({ ...options, fromCheckpoint: 1 });
  expect(message).toContain('has no checkpoint 1. The retained checkpoints are 2, 3.');
  expect((await stopAfter(SPILLED.keys, { fromCheckpoint: 2 })).warnings).toEqual([]);
  scene.round().end();
  const { stderr, code } = await runIn(scene, 'tally.ts', '--checkpoint-retain', '2', '--from-checkpoint', '2').ended;

  expect({ stderr, code }).toEqual({
    stderr: expect.stringContaining('already been started from checkpoint 2'),
    code: 0,
  });
  scene.expectCounts([1, 2, 3, 3, 4]);
});

test('with a long bufferTimeout a busy worker keeps a part-filled batch, and with a short one sends it', async () => {
  const patient = await new Scene<object>(busy, {}).start({ workers: 2, checkpoint: false, bufferTimeout: '1h' });
  await reaches(patient, ({ recordsIn }) => recordsIn > 3_000_000);
  expect(patient.status().recordsOut).toBeLessThan(PASSING);
  await patient.stop();
  expect(patient.status().recordsOut).toBe(PASSING);

  const prompt = await new Scene<object>(busy, {}).start({ workers: 2, checkpoint: false, bufferTimeout: '0ms' });
  await reaches(prompt, ({ recordsOut }) => recordsOut === PASSING);
  expect(prompt.status().checkpoints).toBe(0);
});

test('with less mailboxMemory, fewer records are in flight behind a slow sink', async () => {
  const inFlightBytes = async (mailboxMemory: RunOptions['mailboxMemory'] & string, moreThan = 0): Promise<number> => {
    const scene = new Scene<Params>(slowed, { shape: 'generator' });
    const app = await scene.start({ workers: 3, mailboxMemory, checkpoint: { every: '20ms', alignment: 'unaligned' } });
    let most = 0;
    await reaches(app, ({ checkpoints, recentCheckpoints }) => {
      most = Math.max(most, ...recentCheckpoints.map(({ inFlightBytes }) => inFlightBytes));
      return checkpoints >= 6 && most > moreThan;
    });
    writeFileSync(join(scene.root, 'go'), '');
    await app.stop();
    return most;
  };
  const small = await inFlightBytes('64KB');
  // Large mailboxes take a while to fill.
  expect(await inFlightBytes('64MB', small)).toBeGreaterThan(small);
});

test.each<[object, string]>([
  [{ checkpoint: { every: '0ms' } }, '`every`'],
  [{ checkpoint: 1000 }, '`checkpoint`'],
  [{ checkpoint: null }, '`checkpoint`'],
  [{ checkpoint: true }, '`checkpoint`'],
  [{ checkpoint: { interval: '1s' } }, 'interval'],
  [{ checkpoint: { timeout: '0ms' } }, '`timeout`'],
  [{ checkpoint: { minPause: '-1s' } }, '`minPause`'],
  [{ checkpoint: { mode: 'at-most-once' } }, '`mode`'],
  [{ checkpoint: { alignment: true } }, '`alignment`'],
  [{ checkpoint: { mode: 'at-least-once', alignment: 'unaligned' } }, 'are exactly-once'],
  [{ checkpoint: { compress: 'gzip' } }, '`compress`'],
  [{ checkpoint: { retain: 0 } }, '`retain`'],
  [{ checkpoint: { tolerate: -1 } }, '`tolerate`'],
  [{ checkpoint: { storage: '' } }, '`storage`'],
  [{ checkpoint: { storage: null } }, '`storage`'],
  [{ from: 's3://bucket/saved' }, '`from` is a URL'],
  [{ checkpoint: { storage: 'gs://bucket' } }, '`storage` is a URL'],
  [{ checkpoint: { storage: { location: 'here', list() {} } } }, '`storage` has no `write`'],
  [{ restart: true }, '`restart`'],
  [{ restart: null }, '`restart`'],
  [{ restart: { limit: 1.5 } }, '`limit`'],
  [{ restart: { delay: 100 } }, '`delay`'],
  [{ restart: { maxDelay: 'long' } }, '`maxDelay`'],
  [{ onThrow: 'skip' }, '`onThrow`'],
  [{ onThrow: 'reject' }, 'Send flow.rejects to a sink'],
  [{ bufferTimeout: '-1ms' }, '`bufferTimeout`'],
  [{ mailboxMemory: '0KB' }, '`mailboxMemory`'],
  [{ mailboxMemory: '600MB' }, 'up to half of `memory`'],
  [{ from: '' }, '`from`'],
  [{ fromCheckpoint: -1 }, '`fromCheckpoint`'],
  [{ from: 'saved', fromCheckpoint: 1 }, 'not both'],
  [{ discard: 'tally' }, '`discard`'],
])('with %j, the start is refused with "%s" before any folder is made', async (options, text) => {
  const scene = new Tally();
  expect((await scene.failure(options)).message).toContain(text);
  expect(existsSync(scene.dir)).toBe(false);
});

test.each([
  ['--checkpoint-alignment', 'sideways', "'unaligned'"],
  ['--checkpoint-retain', '0', 'whole number'],
  ['--restarts', 'many', 'whole number'],
])('with %s %s, the command ends with a usage error that gives the choices', async (flag, value, advice) => {
  const { code, stderr } = await runIn(new Tally(), 'tally.ts', flag, value).ended;
  expect(code).toBe(2);
  expect(stderr).toContain(flag);
  expect(stderr).toContain(advice);
});
