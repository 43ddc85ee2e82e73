import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type App, standby, start } from 'millrace';
import { serveDashboard } from 'millrace/dashboard';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, run } from '../../harness/child.js';
import { until } from '../../harness/scene.js';
import clickJob from './clicks-job.js';

type Clicks = Awaited<ReturnType<typeof running>>['old'];

async function running(more = {}) {
  const options = { dir: join(folderWith(), 'state'), workers: 1, checkpoint: '20ms', params: {}, ...more } as const;
  const old = await start(clickJob, options);
  onTestFinished(() => old.stop());
  await old.ports.clicks.push({ page: '/' });
  await until(() => old.status().checkpoints > 0);
  return { old, options };
}

async function clickOnce({ ports }: Clicks) {
  const after = await ports.clicks.push({ page: '/' });
  return (await ports.totals.get({ page: '/' }, { after }))!.clicks;
}

async function answers(url: string, paths = ['ready', 'health']) {
  const replies = await Promise.all(paths.map((path) => fetch(url + path)));
  return Promise.all(replies.map(async (reply) => `${reply.status} ${(await reply.text()).trim()}`));
}

test('a standby is ready while the job runs elsewhere, and takes over its state, pushes and dashboard', async () => {
  const { old, options } = await running();
  await using service = await standby(clickJob, { ...options, workers: 2 });
  const { url } = await serveDashboard(service, { port: 0 });
  expect(await answers(url)).toEqual(['200 standby', '200 standby']);
  expect(await answers(url, ['metrics', 'api/status'])).toEqual([
    expect.stringMatching(/^200 # This process is a standby/),
    expect.stringMatching(/^503 This process is a standby/),
  ]);
  expect(await clickOnce(old)).toBe(2);

  await old.stop();
  const app = (await service.started)!;
  expect(await clickOnce(app)).toBe(3);
  expect(await answers(url)).toEqual(['200 running', '200 ok']);
  expect((await answers(url, ['metrics']))[0]).toContain('millrace_healthy 1');
  await service.stop();
  expect(app.status().state).toBe('stopped');
});

test('of two standbys one takes over, and stopping the other leaves the job running', async () => {
  const { old, options } = await running();
  await using a = await standby(clickJob, options);
  await using b = await standby(clickJob, options);
  await old.stop();
  const [winner, loser] = await Promise.race([a.started.then(() => [a, b]), b.started.then(() => [b, a])]);
  await loser!.stop();
  expect(await loser!.started).toBeUndefined();
  expect(await clickOnce((await winner!.started)!)).toBe(2);
});

test('a job that could not take over is refused before it is ready, and the old one runs on', async () => {
  const { old, options } = await running();
  await expect(standby(clickJob, { ...options, params: { id: 'other' } })).rejects.toThrow('does not fit this job');
  await expect(standby(clickJob, { ...options, params: { failsInWorker: true } })).rejects.toThrow('only in a worker');
  await expect(standby(clickJob, { ...options, from: join(options.dir, 'none') })).rejects.toThrow('does not exist');
  await (await standby(clickJob, { ...options, params: { id: 'other' }, discard: ['totals'] })).stop();
  expect(await clickOnce(old)).toBe(2);
});

test("a standby that is not given the running job's storage is refused before it is ready", async () => {
  const { old, options } = await running({ checkpoint: { storage: folderWith(), every: '20ms' } });
  for (const checkpoint of [{}, { storage: folderWith() }]) {
    await expect(standby(clickJob, { ...options, checkpoint })).rejects.toThrow('Give it the same `storage`');
  }
  await (await standby(clickJob, options)).stop();
  expect(await clickOnce(old)).toBe(2);
});

test("a standby leaves a storage of the user's alone until it takes over", async () => {
  const calls: string[] = [];
  const refuse = (name: string) => async () => {
    calls.push(name);
    throw new Error('away');
  };
  const methods = Object.fromEntries(['list', 'write', 'size', 'read', 'remove'].map((name) => [name, refuse(name)]));
  const storage = { location: 'elsewhere', ...methods } as never;
  const { old: other, options: apart } = await running({ checkpoint: { storage: folderWith(), every: '20ms' } });
  const service = await standby(clickJob, { ...apart, checkpoint: { storage } });
  expect(calls).toEqual([]);
  await other.stop();
  await expect(service.started).rejects.toThrow('away');
});

test('with a free folder the job is running when standby resolves, and with none it is refused', async () => {
  const dir = join(folderWith(), 'state');
  await using service = await standby(clickJob, { dir, workers: 1, params: {} });
  expect(existsSync(join(dir, 'millrace-running'))).toBe(true);
  expect(((await service.started) as App).status().state).toBe('running');
  await expect(standby(clickJob, { params: {} })).rejects.toThrow('Give it the same `dir`');
});

test('SIGTERM ends a waiting `run --standby` with 0, and its summary is still JSON', async () => {
  const { old, options } = await running();
  const job = join(import.meta.dirname, 'clicks-job.ts');
  const child = run(options.dir, job, '--dir', '.', '--standby', '--json', '--log', 'info');
  await child.printed('stderr', 'standing by');
  const { code, stderr } = await child.kill('SIGTERM');
  const printed = stderr.trim().split('\n');
  expect(printed.map((line) => JSON.parse(line)).at(-1)).toMatchObject({ state: 'stopped', recordsIn: 0, error: null });
  expect(code).toBe(0);
  expect(await clickOnce(old)).toBe(2);
});
