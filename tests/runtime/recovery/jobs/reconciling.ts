/** A source over one file of lines, which can start from the file's present end. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { job, type Source } from 'millrace';
import { capture } from '../../../harness/feed.js';

export interface Params {
  name: string;
  /** It starts at the end, and then waits. */
  isLive?: boolean;
}

export default job(import.meta.url, (flow, { root, name, isLive }: Params & { root: string }) => {
  const lines = (): string[] => readFileSync(join(root, 'lines'), 'utf8').split('\n').slice(0, -1);
  const source: Source<string, number> = {
    reconcile: ([stored]) => [{ name, position: stored?.position ?? (isLive ? lines().length : 0), isDone: false }],
    splits: () => [name],
    async *read(_split, from, { signal }) {
      yield { records: lines().slice(from), position: lines().length };
      if (isLive) await once(signal, 'abort');
    },
  };
  capture(flow.from('lines', source), root, 'out');
});
