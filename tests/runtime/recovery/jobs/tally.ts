/** Numbers each key's records. A record may name a trap, which springs after it has changed state and emitted. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Emit, files, job, valueState } from 'millrace';
import { feed } from '../../../harness/feed.js';
import { springs } from '../../../harness/traps.js';

export interface Params {
  padBytes: number;
}

function fail(): never {
  throw new Error('the trap sprang');
}

const FAULTS: Record<string, () => unknown> = {
  throw: fail,
  always: fail,
  exit: () => process.exit(3),
  uncaught: () => setImmediate(fail),
  loop() {
    for (;;);
  },
};

export default job(import.meta.url, (flow, { root, padBytes = 0 }: Params & { root: string }) => {
  const counts = flow
    .from('records', feed<{ key: number; trap?: string }>(root))
    .keyBy('key')
    .process('tally', {
      state: { seen: valueState<{ count: number; pad: string }>() },
      onRecord({ key, trap }, { state }, emit: Emit<number[]>) {
        const count = (state.seen.get()?.count ?? 0) + 1;
        state.seen.set({ count, pad: 'x'.repeat(padBytes) });
        emit([key, count]);
        if (trap === undefined || !(trap === 'always' || springs(root, trap))) return;
        appendFileSync(join(root, 'sprung'), `${Date.now()}\n`);
        FAULTS[trap]!();
      },
    });
  counts.to('out', files(join(root, 'out')));
});
