import assert from 'node:assert/strict';
import { test } from 'node:test';
import { simulate } from 'millrace/testing';
import job from './job.js';

const start = Date.parse('2024-03-01T09:00:00Z');

test('each order is counted once, also across a crash', async () => {
  const sim = simulate(job, { now: start });
  sim.ports.orders.push({ shop: 'bakery', cents: 450, at: start + 5000 });
  await sim.crash();
  sim.ports.orders.push({ shop: 'bakery', cents: 320, at: start + 41_000 });
  await sim.finish();

  assert.deepEqual(sim.ports.minutes.take(), [
    { shop: 'bakery', start, end: start + 60_000, final: true, orders: 2, revenue: 770 },
  ]);
});
