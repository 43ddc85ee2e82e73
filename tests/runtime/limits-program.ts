/** Goes to each limit on records and keys, and past it, and prints what came of that. Its test caps its heap. */
import { start } from 'millrace';
import { simulate } from 'millrace/testing';
import { jsonLines } from '../../src/formats/json/lines.js';
import limits, { type Event, valueWith } from './limits-job.js';

async function simulated(event: Partial<Event>): Promise<string | undefined> {
  const simulation = simulate(limits, { now: 0, workers: 1, params: undefined });
  simulation.ports.events.push({ key: '', at: 0, ...event });
  await simulation.advanceTo(2000);
  await simulation.crash();
  await simulation.finish();
  const [reject] = simulation.ports.rejects.take();
  return reject && `${reject.reason}: ${reject.message}`;
}

async function report(what: string, sizes: readonly number[], attempt: (size: number) => unknown): Promise<void> {
  const outcomes = [];
  for (const size of sizes) {
    try {
      outcomes.push((await attempt(size)) ?? 'taken');
    } catch (error) {
      outcomes.push(`${(error as Error).name}: ${(error as Error).message}`);
    }
  }
  console.log(JSON.stringify([what, outcomes]));
}

const [HUGE, DEEP] = [2 ** 20, 100_000];
const longestKey = 'k'.repeat(65_532);
await report('key', [65_532, 65_533, HUGE], (length) => simulated({ key: 'k'.repeat(length) }));
for (const use of ['map key', 'tag'] as const) {
  await report(use, [65_536, 65_537, HUGE], (length) => simulated({ use, text: 'x'.repeat(length) }));
  await report(`wide ${use} of the longest key`, [32_768, 32_769], (length) =>
    simulated({ use, key: longestKey, text: '東'.repeat(length) }),
  );
}
await report('member', [16_384, 16_385, HUGE], (length) => simulated({ text: '東'.repeat(length) }));
await report('future', [86_400_000, 86_500_000, Number.MAX_SAFE_INTEGER], (at) => simulated({ at, use: 'tag' }));
await report('past', [-8.64e15, -8.64e15 - 1, -Infinity], (at) => simulated({ at, use: 'tag' }));
for (const use of ['state', 'record'] as const) {
  await report(use, [190, 201, DEEP, Infinity], (levels) => simulated({ use, levels }));
}
await report('line', [500, 501, DEEP, Infinity], (levels) => void jsonLines([valueWith(levels)]));
await report('long line', [1, 60], (levels) => {
  void jsonLines([Array.from({ length: levels }).reduce((half) => [half, half], 'x'.repeat(1000))]);
});
await report(
  'params',
  [200, 201, DEEP, Infinity],
  (levels) => void simulate(limits, { now: 0, params: valueWith(levels) }),
);
const app = await start(limits, { workers: 1, memory: '16MB', params: undefined });
await report('push', [190, 201, DEEP, Infinity], async (levels) => {
  await app.ports.events.push({ key: '', at: 0, use: 'tag', extra: valueWith(levels) } as Event);
});
await app.stop();
