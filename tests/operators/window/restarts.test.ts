/** What a restart, or the timing of threads, must not change at the edges of time. */
import { expect, it } from 'vitest';
import { count, type Emit, type Keyed, sliding, timer, tumbling } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

type Event = { key: number; at: number };

/** Fires every 10 ms, for as long as time passes. */
function ticking(keyed: Keyed<{ key: number }, readonly ['key']>) {
  return keyed.process('ticks', {
    state: { alarm: timer() },
    onRecord({ key }, { state, time }) {
      if (key === 0 && !state.alarm.has()) state.alarm.set(time + 10);
    },
    onTimer({ at }, { state }, emit: Emit<number>) {
      emit(at);
      state.alarm.set(at + 10);
    },
  });
}

it('the time that an ended input had reached still passes at the end, after a crash', async () => {
  const job = inline((flow) => {
    const [a, b] = ['a', 'b'].map((id) => flow.from(id, scripted<Event>(), { time: 'at' }));
    return { a: a!, b: b!, ticks: ticking(a!.union(b!).keyBy('key')) };
  });
  const simulation = simulate(job, { now: NOW });
  simulation.ports.a.push({ key: 1, at: 35 });
  simulation.ports.a.end();
  simulation.ports.b.push({ key: 0, at: 0 });
  await simulation.advanceTo(NOW);
  await simulation.crash();
  await simulation.finish();
  expect(simulation.ports.ticks.take()).toEqual([10, 20, 30, 40]);
});

it('windows that the end closes take no time, however often their results block', async () => {
  const job = inline((flow) => {
    const input = flow.from('in', scripted<Event>(), { time: 'at', disorder: '1m' });
    const windows = input.keyBy('key').window(tumbling('1s')).aggregate('windows', { n: count() });
    return { input, ticks: ticking(windows.keyBy('key')) };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  for (let n = 0; n < 6000; n++) simulation.ports.input.push({ key: n, at: n });
  await simulation.finish();
  expect(simulation.ports.ticks.take()).toEqual([1009]);
});

it('a sliding window on the wall clock that has fired does not fire again after a crash', async () => {
  const job = inline((flow) => {
    const input = flow.from('in', scripted<{ key: number }>());
    const window = input.keyBy('key').window(sliding('3s', { every: '1s' }), { clock: 'wall' });
    return { input, rows: window.aggregate('windows', { n: count() }) };
  });
  const simulation = simulate(job, { now: 10_000 });
  simulation.ports.input.push({ key: 1 });
  await simulation.advanceTo(11_500);
  await simulation.crash({ workers: 3 });
  await simulation.advanceTo(20_000);
  expect(simulation.ports.rows.take().map(({ start }) => start)).toEqual([8000, 9000, 10_000]);
});

it.each([
  ['tumbling', '1GB'],
  ['tumbling', '0.02MB'],
  ['sliding', '1GB'],
  ['sliding', '0.02MB'],
] as const)('a %s window gives each row once though barriers pass while it fires, in %s', async (kind, memory) => {
  const window = kind === 'tumbling' ? tumbling('1s') : sliding('2s', { every: '1s' });
  const job = inline((flow) => {
    const input = flow.from('in', scripted<Event>(), { time: 'at', disorder: 'any' });
    const rows = input.keyBy('key').window(window).aggregate('windows', { n: count() });
    return { input, rows: rows.map(({ key, start, n }) => `${key} ${start} ${n}`) };
  });
  const keys = Array.from({ length: 300 }, (_, key) => key);
  const counts = kind === 'tumbling' ? ['0 1', '1000 1'] : ['-1000 1', '0 2', '1000 1'];
  for (let seed = 1; seed <= 12; seed++) {
    const simulation = simulate(job, { now: NOW, seed, memory, chaos: true, alignment: 'unaligned' });
    for (const key of keys) simulation.ports.input.push({ key, at: 0 }, { key, at: 1000 });
    await simulation.advanceTo(NOW);
    simulation.ports.input.watermark(1999);
    await simulation.advanceTo(NOW);
    await simulation.finish();
    expect(simulation.ports.rows.take().sort()).toEqual(keys.flatMap((key) => counts.map((n) => `${key} ${n}`)).sort());
  }
});
