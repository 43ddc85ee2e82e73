/** A sink that keeps its records in checkpoints, behind a source that has them all at hand. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { count, job, type Sink, type Source, tumbling } from 'millrace';

export const NUMBERS = 100_000;
export const FULL_AT = 2000;

const numbers: Source<number, number> = {
  splits: () => ['all'],
  *read(_split, from = 0) {
    for (let at = from; at < NUMBERS; at += 100)
      yield { records: Array.from({ length: 100 }, (_, i) => at + i), position: at + 100 };
  },
};

export default job(import.meta.url, (flow, { root, isFlood }: { root: string; isFlood?: boolean }) => {
  const keeping: Sink<number, number[]> = {
    guarantee: 'exactly-once',
    open() {
      const kept: number[] = [];
      return {
        write(records) {
          kept.push(...records);
          return isFlood && kept.length > 2 * FULL_AT ? setTimeout(20) : undefined;
        },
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
  const read = flow.from('numbers', numbers, { time: () => 0 });
  // These all come at the end of the input.
  const atEnd = () =>
    read
      .map((n) => ({ n }))
      .keyBy('n')
      .window(tumbling('1h'))
      .aggregate('count', { c: count() });
  (isFlood ? atEnd().map(({ n }) => n) : read).to('keeping', keeping);
});
