import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { job, type Source, type Stream } from 'millrace';
import { simulate } from 'millrace/testing';
import { expect, test, vi } from 'vitest';
import { asyncStep } from '../../src/api/builder/async.js';

const SCRIPTED: Source<number> = { splits: () => [], read: () => [] };
const NUMBERS = Array.from({ length: 100 }, (_, n) => n);
const OPTIONS = { concurrency: 4, timeout: '1m' } as const;

async function through<U>(build: (numbers: Stream<number>) => Stream<U>, onThrow?: 'reject') {
  const built = job(import.meta.url, (flow) => {
    const input = flow.from('in', SCRIPTED);
    return { input, out: build(input), rejects: flow.rejects };
  });
  const simulation = simulate(built, { now: 0, onThrow });
  simulation.ports.input.push(...NUMBERS);
  await simulation.finish();
  return { out: simulation.ports.out.take(), rejects: simulation.ports.rejects.take() };
}

test.each([true, false])('as many calls run at once as concurrency allows: ordered %s', async (ordered) => {
  let [running, most] = [0, 0];
  const slow = async (n: number): Promise<number> => {
    most = Math.max(most, ++running);
    for (let turns = (n * 7) % 11; turns > 0; turns--) await setImmediate();
    running--;
    return n;
  };
  const { out } = await through((numbers) => numbers.mapAsync('call', slow, { ...OPTIONS, ordered }));
  expect(most).toBe(4);
  expect(out.toSorted((a, b) => a - b)).toEqual(NUMBERS);
  expect(out.every((n, i) => n === i)).toBe(ordered);
});

test('a record that is larger than the share of memory gets through, in a batch of its own', async () => {
  const sizeBytes = 8 * 2 ** 20;
  const lengths = async (texts: string[]): Promise<number[]> => (texts.length === 1 ? [texts[0]!.length] : []);
  const built = job(import.meta.url, (flow) => {
    const input = flow.from('in', SCRIPTED);
    return {
      input,
      out: input.map(() => 'x'.repeat(sizeBytes)).mapAsyncBatch('call', lengths, { ...OPTIONS, size: 9 }),
    };
  });
  const simulation = simulate(built, { now: 0, memory: '64MB' });
  simulation.ports.input.push(1, 2, 3);
  await simulation.finish();
  expect(simulation.ports.out.take()).toEqual([sizeBytes, sizeBytes, sizeBytes]);
});

test('a batch has at most its size, and the function may rearrange its array', async () => {
  const sizes: number[] = [];
  const negate = async (batch: number[]): Promise<number[]> => {
    sizes.push(batch.length);
    return batch.splice(0).map((n) => -n);
  };
  const { out } = await through((numbers) => numbers.mapAsyncBatch('call', negate, { ...OPTIONS, size: 3 }));
  expect(out).toEqual(NUMBERS.map((n) => -n));
  expect(Math.max(...sizes)).toBe(3);
});

test('a batch with too few results is refused, even where throws are rejected', async () => {
  const lossy = (numbers: Stream<number>) => numbers.mapAsyncBatch('call', async () => [], { ...OPTIONS, size: 1 });
  await expect(through(lossy, 'reject')).rejects.toThrow(/gave 0 results for 1 records.*step: call/s);
});

test('a call that always fails names its record, or makes it a reject', async () => {
  const failing = (numbers: Stream<number>) =>
    numbers.mapAsync('call', (n) => (n === 7 ? JSON.parse('{') : Promise.resolve(n)), OPTIONS);
  await expect(through(failing)).rejects.toThrow(/SyntaxError.*step: call\n {2}record: 7/s);
  const { out, rejects } = await through(failing, 'reject');
  expect(out).toEqual(NUMBERS.filter((n) => n !== 7));
  expect(rejects).toMatchObject([{ step: 'call', reason: 'threw', record: 7 }]);
});

test('a batch that fails names its records, since any of them may be at fault', async () => {
  const call = async (batch: number[]) => (batch.length > 1 ? JSON.parse('{') : batch);
  const failing = (numbers: Stream<number>) =>
    numbers.flatMap((n) => [n, n + 0.5]).mapAsyncBatch('call', call, { ...OPTIONS, size: 2 });
  await expect(through(failing)).rejects.toThrow(/record: one of the 2 in \[ [\d.]+, [\d.]+ \]/);
});

test('each try has its timeout, and the waits between tries double up to 30 s', async ({ onTestFinished }) => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const tries: { at: number; signal: AbortSignal }[] = [];
  const deaf = (_: unknown, signal: AbortSignal) => new Promise(() => tries.push({ at: Date.now() / 1000, signal }));
  const options = { concurrency: 1, timeout: '1s', retries: 3, retryDelay: '10s' } as const;
  const step = asyncStep('mapAsync', { id: 'call', inputs: [] }, deaf, options as never);
  const outcome = step.call([1], new AbortController().signal).catch((error: Error) => error.message);
  await vi.runAllTimersAsync();
  expect(tries.map(({ at, signal }) => [Math.floor(at), signal.aborted])).toEqual(
    [0, 11, 32, 63].map((at) => [at, true]),
  );
  expect(await outcome).toMatch(/No answer came in 1000 ms/);
});

test('the end of the job aborts a call, which is not tried again', async () => {
  const signals: AbortSignal[] = [];
  const deaf = (_: unknown, signal: AbortSignal) => new Promise(() => signals.push(signal));
  const step = asyncStep('mapAsync', { id: 'call', inputs: [] }, deaf, { ...OPTIONS, retries: 5 } as never);
  const stop = new AbortController();
  const calling = step.call([1], stop.signal);
  stop.abort(new Error('ended'));
  await expect(calling).rejects.toThrow('ended');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test('calls and waits share one listener on the job, and all end with it', async () => {
  const call = (n: number) => (n % 2 ? new Promise(() => {}) : Promise.reject(new Error('down')));
  const options = { ...OPTIONS, retries: 1, retryDelay: '1h' };
  const step = asyncStep('mapAsync', { id: 'call', inputs: [] }, call, options as never);
  const stop = new AbortController();
  const outcomes = [0, 1, 2, 3].map((n) => step.call([n], stop.signal).catch((error: Error) => error.message));
  await setImmediate();
  expect(getEventListeners(stop.signal, 'abort')).toHaveLength(1);
  stop.abort(new Error('ended'));
  expect(await Promise.all(outcomes)).toEqual(['ended', 'ended', 'ended', 'ended']);
});

test.each([
  [undefined, /options of mapAsync are undefined/],
  [{ timeout: '1s' }, /`concurrency` is undefined/],
  [{ concurrency: 1 }, /`timeout` is undefined/],
  [{ ...OPTIONS, retries: -1 }, /`retries` is -1/],
  [{ ...OPTIONS, size: 5 }, /mapAsync has no option 'size'/],
])('the options %j are refused', async (options, pattern) => {
  await expect(through((numbers) => numbers.mapAsync('call', async (n) => n, options as never))).rejects.toThrow(
    pattern,
  );
});
