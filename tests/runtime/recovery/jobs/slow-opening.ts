/** Its first record throws once, and the sink of every worker but the first is slow to open. */
import { setTimeout as sleep } from 'node:timers/promises';
import { job } from 'millrace';
import { springs } from '../../../harness/traps.js';

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  flow
    .from('one', {
      splits: () => ['only'],
      *read() {
        yield { records: [1], position: 1 };
      },
    })
    .map((n) => {
      if (springs(root, 'once')) throw new Error('Not yet.');
      return n;
    })
    .to('out', {
      guarantee: 'at-least-once',
      async open({ worker }) {
        if (worker > 0) await sleep(500);
        return { write() {} };
      },
    });
});
