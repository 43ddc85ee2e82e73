/** Loads every key, and then updates random ones for ever. It probes the state once loaded, and after each restart. */
import { job, type Source } from 'millrace';
import { draw } from '../events.js';
import { keepAccounts, type Operation, probes, updates } from './accounts.js';
import { report } from './reports.js';

export const VALUE_BYTES = 4000;

/** Updates just before the restored position are the likeliest to be lost, and those just after it to be kept. */
const NEARBY_EVENTS = 100_000;

function endless(keys: number): Source<Operation, number> {
  const keyOf = (i: number): number => (i < keys ? i : draw(i, 1, keys));
  return {
    splits: () => ['only'],
    *read(_split, from = 0) {
      report({ kind: 'opened', position: from });
      yield* updates(keyOf, from, keys);
      const position = Math.max(from, keys);
      // One read comes first, so that working out the probes' answers is no part of the time to restart.
      yield* updates(keyOf, position, position + 1);
      yield probes(keyOf, position + 1, Math.max(position - NEARBY_EVENTS, 0), position + NEARBY_EVENTS);
      yield* updates(keyOf, position + 1, Infinity);
    },
    committed: (_split, position) => report({ kind: 'committed', position }),
  };
}

export default job(import.meta.url, (flow, { keys }: { readonly keys: number }) => {
  keepAccounts(flow, endless(keys), VALUE_BYTES);
});
