/** A job with most of the engine in it. Its paths are relative, and it reads as many orders as the file `gate` allows. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type BlockSource, count, csv, files, job, session, sum, timer, tumbling, valueState } from 'millrace';
import { totals } from './totals.js';

const BLOCK_PAUSE_MS = 40;

function gated<T>(source: BlockSource<T>): BlockSource<T> {
  const allowed = (): number => Number(readFileSync('gate', 'utf8'));
  return {
    ...source,
    async *read(split, from, context) {
      for await (const read of source.read(split, from, context)) {
        const { line } = read.position as { line: number };
        do await sleep(BLOCK_PAUSE_MS, undefined, { signal: context.signal });
        while (line > allowed());
        yield read;
      }
    },
  };
}

export default job(import.meta.url, (flow, { out }: { out: string }) => {
  const timing = { time: 'at', disorder: '1s' } as const;
  const orderColumns = { id: 'int', user: 'int', shop: 'int', cents: 'int', at: 'time:ms' } as const;
  const orders = flow.from('orders', gated(csv('orders.csv', orderColumns)), timing);
  const payments = flow.from('payments', csv('payments.csv', { id: 'int', at: 'time:ms' }), {
    ...timing,
    disorder: '5s',
  });
  const shops = flow
    .from('shop rows', csv('shops.csv', { shop: 'int', region: 'string' }), { bootstrap: true })
    .keyBy('shop')
    .latest('shops');

  orders
    .keyBy('shop')
    .lookup('regions', shops, ({ cents }, [row]) => ({ cents, region: row!.region }))
    .keyBy('region')
    .window(tumbling('10s'))
    .aggregate('revenue', { orders: count(), cents: sum('cents') })
    .to('revenue files', files(`${out}/revenue`));

  orders
    .keyBy('id')
    .intervalJoin('paid', payments.keyBy('id'), { from: '0s', to: '3s' }, ({ id, shop, cents }) => ({
      id,
      shop,
      cents,
    }))
    .to('paid files', files(`${out}/paid`));

  const visits = orders.keyBy('user');
  visits
    .window(session('20s'))
    .aggregate('sessions', { orders: count() })
    .to('session files', files(`${out}/sessions`));
  visits
    .process('users', {
      order: 'event',
      broadcast: { shops },
      state: { history: valueState<string>(), quiet: timer() },
      onRecord({ shop, at }, { state, broadcast }) {
        state.history.set((state.history.get() ?? '').padEnd(300, '.') + broadcast.shops.get(shop)!.region);
        state.quiet.set(at + 60_000);
      },
      onTimer({ at }, { key, state }, emit: (row: object) => void) {
        emit({ ...key, at, history: state.history.get()!.slice(300) });
      },
    })
    .to('user files', files(`${out}/users`));

  orders.map(({ shop, cents }) => ({ shop, cents, orders: 1 })).to('lake', totals(out).sink({ commitEvery: '500ms' }));
});
