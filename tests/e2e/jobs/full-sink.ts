/** A sink that keeps its records in checkpoints, behind a source that has them all at hand. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { job, type Sink, type Source } from 'millrace';

export const NUMBERS = 100_000;
export const FULL_AT = 2000;

const numbers: Source<number, number> = {
  splits: () => ['all'],
  *read(_split, from = 0) {
    for (let at = from; at < NUMBERS; at += 100)
      yield { records: Array.from({ length: 100 }, (_, i) => at + i), position: at + 100 };
  },
};

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const keeping: Sink<number, number[]> = {
    guarantee: 'exactly-once',
    open() {
      const kept: number[] = [];
      return {
        write: (records) => void kept.push(...records),
        get isFull() {
          return kept.length >= FULL_AT;
        },
        prepare: async () => kept.splice(0),
      };
    },
    async commit(prepared) {
      for (const numbers of prepared) appendFileSync(join(root, 'committed'), `${JSON.stringify(numbers)}\n`);
    },
  };
  flow.from('numbers', numbers).to('keeping', keeping);
});
