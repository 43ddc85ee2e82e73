import { type Emit, job, listState, mapState, timer, valueState } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import { at } from '../../runtime/jobs-on-threads/minutes.js';
import { SCRIPTED, second } from './scripted.js';

const reader = job(import.meta.url, (flow, clock: 'event' | 'wall') => {
  const events = flow.from('events', SCRIPTED, { time: 'at' });
  const options = { ttl: '10s', clock } as const;
  const reads = events.keyBy('key').process('read', {
    state: {
      value: valueState<string>(options),
      list: listState<string>(options),
      map: mapState<number, string>(options),
      timers: timer<number>({ clock }),
    },
    onRecord(_event, { state }, _emit: Emit<unknown[]>) {
      state.value.set('x');
      state.list.push('x');
      state.map.set(1, 'x');
      for (const seconds of [5, 11, 20]) state.timers.set(second(seconds), seconds);
    },
    onTimer({ tag }, { state }, emit) {
      emit([tag, state.value.get() ?? null, [...state.list.items][0] ?? null, state.map.get(1) ?? null]);
    },
  });
  return { events, reads };
});

const READS = [
  [5, 'x', 'x', 'x'],
  [11, null, null, null],
  [20, null, null, null],
];

describe.each([1, 3])('on %i workers, timers see a TTL as of their own time', (workers) => {
  async function stored(clock: 'event' | 'wall') {
    const simulation = simulate(reader, { workers, now: second(0), params: clock });
    simulation.ports.events.push(...at(0));
    await simulation.advanceTo(second(0));
    return { simulation, ...simulation.ports };
  }

  test.each([100, 1])('when the watermark moves %i s at a time', async (stride) => {
    const { simulation, events, reads } = await stored('event');
    for (let seconds = stride; seconds <= 100; seconds += stride) {
      events.watermark(second(seconds));
      await simulation.advanceTo(second(0));
    }
    expect(reads.take()).toEqual(READS);
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  test('when the watermark jumps after a crash and a rescale', async () => {
    const { simulation, events, reads } = await stored('event');
    await simulation.crash({ workers: 2 });
    events.watermark(second(100));
    await simulation.advanceTo(second(0));
    expect(reads.take()).toEqual(READS);
  });

  test('on the wall clock', async () => {
    const { simulation, reads } = await stored('wall');
    await simulation.advanceTo(second(100));
    expect(reads.take()).toEqual(READS);
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });
});
