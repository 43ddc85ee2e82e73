/** Calls that hang until the test lets them go, by making the file `gate`. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { count, job, tumbling } from 'millrace';
import { appeared, capture, feed } from '../../../harness/feed.js';

export interface Ask {
  at: number;
  hangs?: boolean;
}

class Unregistered {}

export interface Params {
  ordered?: boolean;
  isUnstorable?: boolean;
}

export default job(import.meta.url, (flow, { root, ordered, isUnstorable }: Params & { root: string }) => {
  const answers = flow
    .from('asks', feed<Ask>(root), { time: 'at' })
    .map((ask) => (isUnstorable ? { ...ask, thing: new Unregistered() } : ask))
    .mapAsync(
      'call',
      async ({ at, hangs }, signal) => {
        appendFileSync(join(root, 'calls'), `${at}\n`);
        if (hangs) await appeared(join(root, 'gate'), signal);
        return { at };
      },
      { concurrency: 10, timeout: '10m', ordered },
    );
  capture(answers, root, 'out');
  const windows = answers.window(tumbling('10ms')).aggregate('count', { n: count() });
  capture(
    windows.map(({ start, n }) => [start, n]),
    root,
    'windows',
  );
});
