import { simulate } from 'millrace/testing';
import { describe, test } from 'vitest';
import store from './jobs/store.js';
import { expectKeysAndValuesKept, READS, WRITES } from './keys-and-values.js';

describe.each([1, 3])('simulated on %i workers', (workers) => {
  test.each(['at once', 'after a restart', 'after eviction', 'after eviction and a restart'])(
    'mixed and awkward keys stay apart, and values keep their types, %s',
    async (when) => {
      const memory = when.includes('eviction') ? '0.0001MB' : '256MB';
      const simulation = simulate(store, { now: 0, workers, memory, params: { root: '.' } });
      simulation.ports.commands.push(...WRITES);
      await simulation.advanceTo(0);
      if (when.includes('restart')) await simulation.crash();
      simulation.ports.commands.push(...READS);
      await simulation.finish();
      expectKeysAndValuesKept((name) => simulation.ports[name].take());
    },
  );
});
