import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type App, type Flow, job, type Logger } from 'millrace';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';
import { Child, MAIN, run } from '../harness/child.js';
import { Scene, settled, until } from '../harness/scene.js';
import { withTimeoutsHeld } from '../runtime/recovery/runs.js';
import counted, { ODD_ID } from './counted-job.js';

const ORDERS = 20_000;
/** Ten seconds of orders at 1,000 shops, of which the even ones have even prices. */
const orders = (shops = 1000, prefix = 'shop') =>
  Array.from({ length: ORDERS }, (_, n) => ({ shop: `${prefix}-${n % shops}`, cents: n % 1000, at: n >> 1 }));

/** The sum of a metric over the series whose labels hold all of those. */
function total(app: App, name: string, ...labels: string[]): number {
  const lines = app
    .metrics()
    .split('\n')
    .filter((line) => new RegExp(`^millrace_${name}[{ ]`).test(line));
  const matching = lines.filter((line) => labels.every((label) => line.includes(label)));
  expect(matching).not.toEqual([]);
  return matching.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

const stepOf = (app: App, id: string) => app.status().steps.find((step) => step.id === id)!;

function recording(): { lines: string[]; logger: Logger } {
  const lines: string[] = [];
  const at = (level: string) => async (line: string) => {
    lines.push(`${level} ${line}`);
    throw new Error('A logger that fails must do no harm.');
  };
  return { lines, logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') } };
}

test.each([1, 3])('on %i workers, the metrics equal the known totals', async (workers) => {
  const scene = new Scene(counted, {});
  scene.feed.push(orders()).push([
    { shop: 'late', cents: 1, at: 0 },
    { shop: 'timeless', cents: 1 },
  ]);
  const app = await scene.start({ workers });
  await settled(app, ORDERS + 2);
  await until(() => stepOf(app, 'totals').timers === 500 && stepOf(app, 'per-second').stateEntries === 1000);
  await until(() => app.status().heldBy !== undefined && app.status().recentRejects.length === 2);
  await until(() => app.status().steps.every(({ pending }) => pending === 0));

  const counts = (step: string) => ['in', 'out'].map((way) => total(app, `records_${way}_total`, `step="${step}"`));
  expect(counts('orders')).toEqual([ORDERS + 2, ORDERS + 1]);
  expect(counts('per-second')).toEqual([ORDERS, 9000]);
  expect(counts('odd \\"id\\" \\\\ with\\na line')).toEqual([9000, 9000]);
  expect(counts('totals')).toEqual([ORDERS / 2, 2000]);
  expect(counts('twice')).toEqual([2000, 2000]);
  expect(counts('rejects')).toEqual([2, 2]);
  expect(total(app, 'rejects_total')).toBe(2);
  expect(total(app, 'rejects_total', 'step="per-second"', 'reason="late"')).toBe(1);
  expect(total(app, 'rejects_total', 'step="orders"', 'reason="time"')).toBe(1);
  expect(total(app, 'state_entries', 'step="totals"')).toBe(500);
  expect(total(app, 'timers')).toBe(500);
  expect(total(app, 'pending')).toBe(0);
  expect(total(app, 'user_large_orders_total')).toBe(1000);
  expect(total(app, 'user_workers_seen')).toBe(workers);
  expect(total(app, 'job_watermark_timestamp_seconds')).toBe(9.998);
  expect(total(app, 'cache_lookups_total', 'step="totals"')).toBeGreaterThanOrEqual(ORDERS);
  expect(total(app, 'cache_misses_total')).toBe(0);
  expect(total(app, 'bytes_in_total', 'step="totals"') / (ORDERS / 2)).toSatisfy((bytes) => bytes > 40 && bytes < 160);
  expect(total(app, 'busy_seconds_total', 'step="totals"')).toBeGreaterThan(0);

  const status = app.status();
  expect(status).toMatchObject({ healthy: true, watermark: 9998, heldBy: 'orders: main' });
  expect(stepOf(app, ODD_ID)).toMatchObject({ kind: 'sink', inputs: ['per-second'] });
  expect(stepOf(app, 'totals').stateBytes).toBeGreaterThan(500 * 16);
  expect(status.recentCheckpoints.at(-1)).toEqual(status.lastCheckpoint);
  expect(status.recentRejects.map(({ step, reason, record }) => [step, reason, record]).sort()).toEqual([
    ['orders', 'time', "{ shop: 'timeless', cents: 1 }"],
    ['per-second', 'late', "{ shop: 'late', cents: 1, at: 0 }"],
  ]);

  // The end of a job waits only briefly for its workers' last figures.
  await withTimeoutsHeld(() => {
    scene.feed.end();
    return app.done;
  });
  expect(counts('per-second')).toEqual([ORDERS, 10_000]);
  expect(total(app, 'timers') + total(app, 'state_entries', 'step="per-second"') + total(app, 'healthy')).toBe(0);
});

test('state that has spilled is counted whole, also after a restart that reuses its store and after a rescale', async () => {
  const scene = new Scene(counted, {});
  scene.feed.push(orders(ORDERS, 'a'.repeat(100)));
  for (const workers of [1, 1, 2]) {
    const app = await scene.start({ workers, memory: workers === 1 ? '1MB' : '2MB' });
    if (app.status().resumedFrom === undefined) await settled(app, ORDERS);
    await withTimeoutsHeld(() => app.stop());
    expect(stepOf(app, 'totals')).toMatchObject({ stateEntries: ORDERS / 2, timers: ORDERS / 2 });
    expect(stepOf(app, 'totals').cacheBytes).toBeLessThan(ORDERS * 100);
  }
});

test('restarts and the failure are counted, listed and logged, each on one line', async () => {
  const { lines, logger } = recording();
  const scene = new Scene(counted, {});
  scene.feed.push([{ shop: 'a', cents: -2, at: 0 }]);
  const app = await scene.start({ workers: 1, restart: { limit: 1, delay: '200ms' }, logger });
  await until(() => app.status().restarts === 1);
  expect(app.status()).toMatchObject({ healthy: false, diagnoses: [{ kind: 'restarting', step: 'totals' }] });
  await expect(app.done).rejects.toThrow('no price');
  expect(total(app, 'restarts_total')).toBe(1);
  expect(app.status().recentFailures).toMatchObject(
    Array(2).fill({ step: 'totals', message: expect.stringContaining('no price') }),
  );
  expect(lines.filter((line) => !line.startsWith('debug Checkpoint'))).toEqual([
    'info The job is running on 1 worker.',
    'warn The job restarted from its last checkpoint. totals: Error: no price',
    expect.stringMatching(/^error The job has failed. Error: no price step: totals key: [^\n]*$/),
  ]);
});

test('`status` and `savepoint` reach a job that a program runs, and only while it runs', async () => {
  const scene = new Scene(counted, {});
  const millrace = (...args: string[]) => new Child(scene.root, [process.execPath, MAIN, ...args]);
  scene.feed.push(orders(2, '\x1b[2J'));
  const app = await scene.start({ workers: 1 });
  await settled(app, ORDERS);
  await until(() => app.status().heldBy !== undefined && stepOf(app, 'totals').timers === 1);
  const note = join(scene.dir, 'millrace-running');
  expect(statSync(note).mode & 0o077).toBe(0);

  const { code, stdout } = await millrace('status', 'state').ended;
  expect(code).toBe(0);
  expect(stdout).toContain('Running, healthy: 20,000 records in, 2,018 out, 0 rejected.');
  expect(stdout).toContain('The slowest split is orders: main.');
  expect(stdout).toMatch(/^totals .* 1 entry, 1 timer/m);
  expect(stdout).not.toContain('\x1b');

  expect(await millrace('savepoint', 'state', 'saved').ended).toMatchObject({ code: 0, stdout: '' });
  expect(readdirSync(join(scene.root, 'saved')).filter((name) => name.endsWith('.manifest'))).toHaveLength(1);
  expect(await millrace('savepoint', 'state', 'saved').ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is not empty'),
  });

  const watch = millrace('status', 'state', '--watch', '--json');
  await watch.printed('stdout', '"recordsIn":20000');
  const forged = join(scene.root, 'millrace-running');
  writeFileSync(forged, JSON.stringify({ ...JSON.parse(readFileSync(note, 'utf8')), token: '0'.repeat(32) }));
  expect(await millrace('savepoint', '.', 'stolen').ended).toMatchObject({
    code: 1,
    stderr: 'error: The token is wrong.\n',
  });

  await app.stop();
  expect(await watch.ended).toMatchObject({ code: 0, stderr: 'The job has stopped.\n' });
  expect(JSON.parse(watch.stdout.trim().split('\n').at(-1)!)).toMatchObject({ state: 'stopped' });
  expect(existsSync(note)).toBe(false);
  // This note is as a kill leaves one.
  expect(await millrace('status', '.').ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No job is running in .'),
  });
});

test('an idle job leaves out most checkpoints, and takes one for the next record', async () => {
  const scene = new Scene(counted, {});
  scene.feed.push(orders().slice(0, 1));
  const app = await scene.start({ workers: 1, checkpoint: '100ms' });
  const gapsMsSince = (checkpoint: number): number[] => {
    const recent = app.status().recentCheckpoints.filter(({ number }) => number >= checkpoint);
    return recent.slice(1).map(({ startedAt }, i) => startedAt - recent[i]!.startedAt - recent[i]!.durationMs);
  };
  await until(() => gapsMsSince(0).at(-1)! >= 900);
  const lastIdle = app.status().lastCheckpoint!.number;
  scene.feed.push(orders().slice(2, 3));
  await until(() => app.status().lastCheckpoint!.writtenBytes > 0 && stepOf(app, 'totals').stateEntries === 2);
  // The job may be idle again by now.
  await until(() => gapsMsSince(lastIdle).some((gapMs) => gapMs < 500));
});

test('`run --ui --log` serves the dashboard and logs, and is refused a port that is taken', async () => {
  const scene = new Scene(counted, {});
  scene.feed.push(orders().slice(0, 1));
  const file = fileURLToPath(new URL('counted-job.ts', import.meta.url));
  const launch = (...flags: string[]) => run(scene.root, file, '--param', `root=${scene.root}`, ...flags);
  const child = launch('--ui-port', '0', '--log', 'info');
  await child.printed('stderr', 'The dashboard is at ');
  const url = new URL(/http:\S+/.exec(child.stderr)![0]);
  expect(url.hostname).toBe('127.0.0.1');
  expect(await (await fetch(`${url}metrics`)).text()).toContain('millrace_healthy 1');

  const second = await launch('--ui-port', url.port).ended;
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/It is taken.*--ui-port/) });
  scene.feed.end();
  const { code, stderr } = await child.ended;
  expect(stderr).toMatch(/^\d{4}-\S+Z info: The job is running on 1 worker\.\n.*info: The job has finished/s);
  expect(code).toBe(0);
});

test.each([
  [(flow: Flow) => flow.counter('Large Orders'), 'small letters, digits and underscores'],
  [(flow: Flow) => flow.counter('orders_total'), 'a word that Prometheus reserves'],
  [(flow: Flow) => [flow.counter('a'), flow.gauge('a')], 'Two counters or gauges are named'],
  [(flow: Flow) => flow.counter('a').add(-1), 'Add a finite number of 0 or more'],
  [(flow: Flow) => flow.gauge('a').set('1' as never), 'Give it a number'],
])('a misused metric is refused with advice (%#)', (use, advice) => {
  expect(() =>
    simulate(
      job(import.meta.url, (flow) => void use(flow)),
      { now: 0 },
    ),
  ).toThrow(advice);
});
