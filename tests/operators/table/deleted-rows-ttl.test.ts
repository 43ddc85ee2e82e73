import { expect, it } from 'vitest';
import { simulate } from '../../../src/testing/index.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

it("a deleted row leaves no TTL to the next, though a lookup that lags still needs the key's history", async () => {
  const job = inline((flow) => {
    const writes = flow.from('writes', scripted<{ key: string; at: number; deletes: boolean }>(), {
      time: 'at',
      disorder: '1h',
    });
    const asks = flow.from('asks', scripted<{ key: string; at: number }>(), { time: 'at' });
    const table = writes.keyBy('key').latest('table', { ttl: '1s', deleteIf: ({ deletes }) => deletes });
    const seen = asks.keyBy('key').lookup('lookup', table, (_, [row]) => row !== undefined, { order: 'event' });
    return { writes, asks, seen };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  const write = (afterMs: number, deletes: boolean) => ({ key: 'a', at: NOW + afterMs, deletes });
  simulation.ports.writes.push(write(0, false), write(900, true), write(100, false));
  await simulation.advanceTo(NOW);
  simulation.ports.asks.push({ key: 'a', at: NOW + 1099 }, { key: 'a', at: NOW + 1100 });
  await simulation.finish();
  expect(simulation.ports.seen.take()).toEqual([true, false]);
});
