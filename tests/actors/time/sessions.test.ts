import { session } from 'millrace';
import { describe, expect, test } from 'vitest';
import { at } from '../../runtime/jobs-on-threads/minutes.js';
import { counting, late, second } from './scripted.js';

const ORDERS = [
  [0, 9, 18],
  [0, 18, 9],
  [9, 0, 18],
  [9, 18, 0],
  [18, 0, 9],
  [18, 9, 0],
];

function row(start: number, end: number, count: number): object {
  return { key: 'a', start: second(start), end: second(end), final: true, count };
}

describe.each([1, 3])('on %i workers', (workers) => {
  describe.each(['at once', 'one by one', 'with a crash after each'])('records that come %s', (pace) => {
    test.each(ORDERS)('in the order %i, %i, %i make one session', async (...order) => {
      const now = second(1000);
      const simulation = counting({ workers, now, window: session('10s'), source: { disorder: '30s' } });
      const { events, counts, rejects } = simulation.ports;
      for (const event of at(...order, 200, 5)) {
        events.push(event);
        if (pace !== 'at once') await simulation.advanceTo(now);
        if (pace === 'with a crash after each') await simulation.crash();
      }
      await simulation.finish();
      expect(counts.take()).toEqual([row(0, 28, 3), row(200, 210, 1)]);
      expect(rejects.take()).toMatchObject(late(...at(5)));
    });
  });
});
