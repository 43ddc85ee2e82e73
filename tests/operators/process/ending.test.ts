import { type Emit, job, timer, valueState } from 'millrace';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';

const expiring = job(import.meta.url, (flow) => {
  const events = flow.input<{ key: number; at: number; writes: boolean }>('events', { time: 'at', disorder: '1h' });
  const seen = events.keyBy('key').process('seen', {
    order: 'event',
    state: { flag: valueState<boolean>({ ttl: '1s' }), look: timer() },
    onRecord({ writes }, { state }) {
      if (writes) state.flag.set(true);
      state.look.set(60_000);
    },
    onTimer(_, { key, state }, emit: Emit<string>) {
      emit(`${key.key} ${state.flag.get() ?? 'expired'}`);
    },
  });
  return { events, seen };
});

test.each([1, 2, 7])(
  "at the end of the input, only a key's own records expire its state, on %i workers",
  async (workers) => {
    const simulation = simulate(expiring, { now: 0, workers });
    const keys = [0, 1, 2, 3, 4, 5];
    simulation.ports.events.push(...keys.map((key) => ({ key, at: 1000, writes: true })), {
      key: 0,
      at: 9000,
      writes: false,
    });
    await simulation.finish();
    expect(simulation.ports.seen.take().sort()).toEqual(keys.map((key) => `${key} ${key === 0 ? 'expired' : true}`));
  },
);
