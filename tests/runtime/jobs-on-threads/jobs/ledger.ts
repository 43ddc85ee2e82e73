/** Process state, both kinds of window and rejects over one file, for runs that are killed. */
import { setTimeout } from 'node:timers/promises';
import { type BlockSource, count, csv, type Emit, files, fold, job, sum, tumbling, valueState } from 'millrace';
import { POLL_MS } from '../../../harness/feed.js';
import { chain } from '../model.js';

interface Params {
  /** The length of the text that each key keeps. */
  historyLength: number;
  /** The most blocks that this run may read. */
  blocks?: number;
}

const BLOCKS_PER_COMMIT = 3;

export function extended(history: string | undefined, id: number, length: number): string {
  return `${history ?? '.'.repeat(length)} ${id}`.slice(-length);
}

/**
 * Reads a few more blocks after each commit, and never reaches the end. So there is work in flight right after a
 * commit, and no machine is fast enough to finish before it is killed.
 */
function rationed<T>(source: BlockSource<T>, blocks: number): BlockSource<T> {
  let allowed = BLOCKS_PER_COMMIT;
  return {
    ...source,
    async *read(split, from, context) {
      let taken = 0;
      for await (const read of source.read(split, from, context)) {
        while (taken >= Math.min(allowed, blocks)) await setTimeout(POLL_MS, undefined, { signal: context.signal });
        taken++;
        yield read;
      }
    },
    committed() {
      allowed += BLOCKS_PER_COMMIT;
    },
  };
}

export default job(import.meta.url, (flow, { historyLength, blocks }: Params) => {
  const file = csv('events.csv', { id: 'int', key: 'string', value: 'int', at: 'time:ms' });
  const source = blocks === undefined ? file : rationed(file, blocks);
  const keyed = flow.from('events', source, { time: 'at', disorder: '10s' }).keyBy('key');
  keyed
    .process('ledger', {
      state: { balance: valueState<number>(), history: valueState<string>() },
      onRecord({ id, value }, { state, watermark }, emit: Emit<object>) {
        const balance = (state.balance.get() ?? 0) + value;
        if (balance < 0) state.balance.clear();
        else state.balance.set(balance);
        const history = extended(state.history.get(), id, historyLength);
        state.history.set(history);
        emit({ id, balance, recent: history.slice(-40), watermark: Math.max(watermark, 0) });
      },
    })
    .to('balances', files('out/balances'));
  keyed
    .window(tumbling('1m'))
    .aggregate('per-minute', { events: count(), value: sum('value') })
    .to('minutes', files('out/minutes'));
  const order = fold({
    init: () => 0,
    add: (n, { id }: { id: number }) => chain(n, id),
    merge: chain,
    result: (n) => n,
  });
  keyed.window(tumbling('30m')).aggregate('per-half-hour', { order }).to('halves', files('out/halves'));
  flow.rejects.map(({ step, reason, position }) => ({ step, reason, position })).to('rejects', files('out/rejects'));
});
