/** Reads without end. While `root` has a file named `broken`, each attempt throws after a second or so. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { job, type Source } from 'millrace';
import { nowhere } from './sales-log.js';

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const ticks: Source<{ at: number }, number> = {
    splits: () => ['only'],
    async *read(_, from = 0, { signal }) {
      for (let n = 1; ; n++) {
        await setTimeout(100, undefined, { signal });
        if (n > 12 && existsSync(join(root, 'broken'))) throw new Error('The feed is broken.');
        yield { records: [{ at: Date.now() - 5000 }], position: from + n };
      }
    },
  };
  flow.from('ticks', ticks, { time: 'at' }).to('out', nowhere);
});
