/** Loads every key, and then changes a hundredth of them after each checkpoint. */
import { setTimeout as sleep } from 'node:timers/promises';
import { job, type Source } from 'millrace';
import { keepAccounts, type Operation, probes, updates } from './accounts.js';

interface IncrementalParams {
  readonly keys: number;
  readonly changedKeys: number;
  readonly rounds: number;
}

const VALUE_BYTES = 100;
const POLL_MS = 2;

function inRounds({ keys, changedKeys, rounds }: IncrementalParams): Source<Operation, number> {
  // Neighbouring keys are hashed apart, so a round's changes are spread over all the state.
  const keyOf = (i: number): number => i % keys;
  const end = keys + rounds * changedKeys;
  let committedPosition = 0;
  return {
    splits: () => ['only'],
    async *read(_split, from = 0, { signal }) {
      const waitForCommit = async (position: number): Promise<void> => {
        while (committedPosition < position && !signal.aborted) await sleep(POLL_MS);
      };
      committedPosition = from;
      yield* updates(keyOf, from, keys);
      for (let position = keys; position < end; position += changedKeys) {
        await waitForCommit(position);
        yield* updates(keyOf, position, position + changedKeys);
      }
      await waitForCommit(end);
      yield probes(keyOf, end, 0, keys);
      await waitForCommit(Infinity);
    },
    committed(_split, position) {
      committedPosition = position;
    },
  };
}

export default job(import.meta.url, (flow, params: IncrementalParams) => {
  keepAccounts(flow, inRounds(params), VALUE_BYTES);
});
