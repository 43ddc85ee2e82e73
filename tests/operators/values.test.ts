/** What was emitted or stored cannot be changed afterwards, and a callback may change what it is given. */
import { job } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import { expectSameRows, Scene } from '../harness/scene.js';
import changingJob, { CASES, ROWS } from './jobs/changing.js';

describe.each(Object.keys(CASES))('%s', (name) => {
  test.each([
    { workers: 1 },
    { workers: 3, chaos: true, seed: 2 },
    { chaos: true, seed: 3, memory: '0.01MB' as const },
  ])('simulated with %j', async (options) => {
    const simulated = job(import.meta.url, (flow) => {
      const rows = flow.input('rows', { time: 'at' });
      return { rows, results: CASES[name].build(rows, flow) };
    });
    const simulation = simulate(simulated, { now: 0, ...options });
    simulation.ports.rows.push(...ROWS);
    await simulation.finish();
    expectSameRows(simulation.ports.results.take(), CASES[name].results);
  });
});

// Within a thread records are copied, which a simulation never does.
test.each([1, 2])('all of them on %i threads', async (workers) => {
  const scene = new Scene(changingJob, {});
  scene.feed.push(ROWS).end();
  await scene.finish({ workers });
  expectSameRows(
    scene.rows(),
    Object.entries(CASES).flatMap(([name, { results }]) => results.map((result) => [name, result])),
  );
});

test('a key field that is not sent with its record stops the job', async () => {
  const hiding = job(import.meta.url, (flow) => {
    const rows = flow.input<{ n: number }>('rows');
    const keyed = rows.map(({ n }) => Object.defineProperty({ n }, 'k', { value: 'a' }) as { n: number; k: string });
    return { rows, results: keyed.keyBy('k').process('keys', { onRecord: (_, { key }, emit) => emit(key) }) };
  });
  const running = async (): Promise<void> => {
    const simulation = simulate(hiding, { now: 0 });
    simulation.ports.rows.push({ n: 1 });
    await simulation.finish();
  };
  await expect(running()).rejects.toThrow('lost its key');
});
