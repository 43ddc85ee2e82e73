/** A job's clients, against a storage that the test writes and a stand-in for Flink's REST API. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { attach } from '../../src/flink/client/cluster-job.js';
import { nextClaimNumber } from '../../src/flink/client/submit.js';
import { ClusterNotes } from '../../src/flink/stored/notes.js';
import { folderWith } from '../harness/child.js';

/** Without a state, Flink drops every connection. */
async function running(state?: string) {
  const methods: string[] = [];
  const server = createServer((request, response) => {
    methods.push(request.method);
    if (state === undefined) request.destroy();
    else response.end(JSON.stringify({ status: state }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.useRealTimers();
    server.close().closeAllConnections();
  });
  const folder = folderWith();
  const notes = new ClusterNotes(folder);
  const flink = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await notes.claim(1, { job: 'job', flink, name: 'job.ts', startedAt: 0 });
  const status = { state: 'running', healthy: true, recentFailures: [] };
  const report = (more = {}) =>
    notes.write('reports', 1, { job: 'job', at: Date.now(), status, history: [], log: [], isLast: false, ...more });
  await report();
  return { folder, notes, methods, report };
}

test('a job that reports keeps its storage while Flink is out of reach', async () => {
  const { notes, report } = await running();
  const refused = expect(nextClaimNumber(notes)).rejects.toThrow('Another job is running');
  await Promise.all([refused, sleep(500).then(() => report())]);
  for (const over of [{ at: Date.now() - 60_000 }, { isLast: true }]) {
    await report(over);
    expect(await nextClaimNumber(notes)).toBe(2);
  }
});

test('a job is followed without Flink for as long as it reports', async () => {
  const { folder, report } = await running();
  vi.useFakeTimers({ toFake: ['performance'] });
  const job = await attach(folder);
  for (const checkpoints of [1, 2]) {
    vi.advanceTimersByTime(40_000);
    await report({ status: { healthy: true, recentFailures: [], checkpoints } });
    while (job.status().checkpoints !== checkpoints) await sleep(20);
    expect(job.status()).toMatchObject({ state: 'running', healthy: true });
  }
  vi.advanceTimersByTime(61_000);
  await expect(job.done).rejects.toThrow('Flink does not answer');
});

test('a stop that no leader carries out cancels the job in Flink', async () => {
  const { folder, methods } = await running('RESTARTING');
  vi.useFakeTimers({ toFake: ['performance'] });
  const stopped = (await attach(folder)).stop({ deadline: '1s' });
  await sleep(700);
  expect(methods).not.toContain('PATCH');
  vi.advanceTimersByTime(20_000);
  await expect(stopped).rejects.toThrow('did not stop within 1000 ms, and was cancelled in Flink');
  expect(methods).toContain('PATCH');
});
