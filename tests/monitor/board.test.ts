/** The status of a job whose one worker is played by the test, on a fake clock. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RECORDS_IN, RECORDS_OUT } from '../../src/actors/meter/counters.js';
import type { SplitsProbe } from '../../src/actors/meter/probe.js';
import { StepMeter } from '../../src/actors/meter/step-meter.js';
import { planOf } from '../../src/api/job.js';
import { MillraceError } from '../../src/base/errors.js';
import { statusText } from '../../src/cli/remote/status-text.js';
import type { RejectReason } from '../../src/contracts/reject.js';
import { csv, job, stdout } from '../../src/index.js';
import { StatusBoard } from '../../src/monitor/board.js';
import { fittedSettings, settingsOf } from '../../src/runtime/settings/options.js';

const following = job(import.meta.url, (flow) => {
  const sales = flow.from('sales', csv('logs/*.csv', { at: 'int' }, { follow: true }), { time: 'at' });
  sales.to('out', stdout());
  flow.rejects.map(({ record }) => record).to('set-aside', stdout());
});

const NO_SPLIT: SplitsProbe = { slowest: undefined, highestWatermark: -Infinity, silentMs: Infinity };
const oneSplit = (silentMs: number): SplitsProbe => ({
  slowest: { name: 'logs/a.csv#2jvg5-do0j2v', watermark: 0, silentMs, pending: 0 },
  highestWatermark: 0,
  silentMs,
});

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date', 'performance'] }));
afterEach(() => void vi.useRealTimers());
const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);

function running() {
  const plan = planOf(following, undefined);
  const board = new StatusBoard(plan, fittedSettings(settingsOf({ workers: 1 }), plan));
  const source = new StepMeter(plan.steps.find(({ id }) => id === 'sales')!, board.counters.of('sales', 0));
  source.splits = oneSplit(0);
  const probe = async () => ({ steps: [source.probe(1000, false)], isBootstrapping: false, outages: [] });
  const attempt = () => board.attach([{ probe }]);
  attempt();
  return {
    board,
    source,
    attempt,
    count(step: string, counter: number, records: number) {
      board.counters.of(step, 0)[counter]! += records;
    },
    reject: (reason: RejectReason, record: string, step = 'sales') =>
      source.noteReject({ step, reason, message: `It is ${reason}.`, record }, () => undefined),
    crash() {
      board.sampler.detach();
      board.noteRestart(new MillraceError('It broke.', { step: 'out' }));
    },
  };
}

test('what is written to a sink of rejects is not a record out', async () => {
  const { board, count } = running();
  count('sales', RECORDS_IN, 10);
  count('out', RECORDS_OUT, 3);
  count('set-aside', RECORDS_OUT, 7);
  await pass(1);
  expect(board.read()).toMatchObject({ recordsIn: 10, recordsOut: 3, recordsInPerSecond: 10, recordsOutPerSecond: 3 });
  expect(board.throughput.points).toMatchObject([{ recordsInPerSecond: 10, recordsOutPerSecond: 3 }]);
});

test('a flood of one kind of reject leaves the others in the sample, and is the example in the diagnosis', async () => {
  const { board, reject } = running();
  for (let second = 0; second < 20; second++) {
    for (let i = 0; i < 100; i++) reject('late', `late in ${second}`);
    if (second === 0) reject('late', 'late elsewhere', 'other');
    if (second === 0) reject('decode', 'malformed');
    if (second === 19) reject('time', 'timeless');
    await pass(1);
  }
  const status = board.read();
  const records = status.recentRejects.map(({ record }) => record);
  expect(records).toHaveLength(50);
  expect(records.slice(0, 2)).toEqual(["'late elsewhere'", "'malformed'"]);
  expect(records.slice(-2)).toEqual(["'late in 19'", "'timeless'"]);
  expect(status.diagnoses).toContainEqual(expect.objectContaining({ kind: 'rejecting', remedy: 'It is late.' }));
  expect(statusText(status)).toMatch(/Latest rejects\n.*late elsewhere.*\n.*malformed.*\n.*late in 19/);
});

test('after one failure a job is healthy once it has run for ten seconds', async () => {
  const { board, crash, attempt } = running();
  crash();
  await pass(30);
  expect(board.read()).toMatchObject({ healthy: false, diagnoses: [{ kind: 'restarting', step: 'out' }] });
  attempt();
  await pass(9);
  expect(board.read()).toMatchObject({ healthy: false, diagnoses: [{ kind: 'restarting', step: 'out' }] });
  await pass(1);
  expect(board.read()).toMatchObject({ healthy: true, diagnoses: [] });
});

test('in a crash loop no attempt is healthy, until the row of failures ends', async () => {
  const { board, crash, attempt } = running();
  for (const _ of [1, 2]) {
    crash();
    attempt();
    await pass(60);
  }
  expect(board.read().healthy).toBe(false);
  expect(board.read().diagnoses[0]!.problem).toMatch(/failed 2 times in a row.*It broke/);
  board.recovery.endRow();
  expect(board.read().healthy).toBe(true);
});

test('after two failures a job that takes no checkpoint is healthy once it has run for two minutes', async () => {
  const { board, crash, attempt } = running();
  for (const _ of [1, 2]) {
    crash();
    attempt();
  }
  await pass(119);
  expect(board.read().healthy).toBe(false);
  await pass(1);
  expect(board.read().healthy).toBe(true);
});

test('between two attempts the history is at 0, and the next rate is of the new attempt alone', async () => {
  const { board, count, crash, attempt } = running();
  count('sales', RECORDS_IN, 100);
  await pass(1);
  crash();
  await pass(9);
  attempt();
  count('sales', RECORDS_IN, 100);
  await pass(1);
  const { points } = board.throughput;
  expect(points.map(({ at }) => at - points[0]!.at)).toEqual([0, 1, 9000, 10_000]);
  expect(points.map(({ recordsInPerSecond }) => recordsInPerSecond)).toEqual([100, 0, 0, 100]);
});

test('a pattern that matches no file is named, and a followed file goes by its path', async () => {
  const { board, source } = running();
  source.splits = NO_SPLIT;
  await pass(2);
  expect(board.read().diagnoses).toEqual([]);
  const problem = `No file matches 'logs/*.csv' in ${process.cwd()}, so the source 'sales' has nothing to read.`;
  for (const seconds of [1, 20]) {
    await pass(seconds);
    expect(board.read().diagnoses).toMatchObject([{ kind: 'quiet-source', step: 'sales', problem }]);
  }
  source.splits = oneSplit(20_000);
  await pass(1);
  expect(board.read()).toMatchObject({
    heldBy: 'sales: logs/a.csv',
    diagnoses: [{ remedy: "Check that a file which matches 'logs/*.csv' is being written." }],
  });
});

test.each([
  ['finished', /^Finished: /],
  ['stopped', /^Stopped: /],
  ['failed', /^FAILED: .*! The row is malformed\.\n {2}position: a\.csv:3\n/s],
] as const)('whoever waits for the end is told that the job has %s', async (state, text) => {
  const { board } = running();
  const last = board.ended.wait(600_000).then(() => board.read());
  board.noteEnd(state, new MillraceError('The row is malformed.', { position: 'a.csv:3' }));
  expect(statusText(await last)).toMatch(text);
});
