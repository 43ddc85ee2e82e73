/** Tables at the end of each kind of path from an input, beside a file and a source that is always held back. */
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { count, csv, type Emit, job, type Sink, type Source, sum } from 'millrace';

export interface Sale {
  id: number;
  shop: string;
  cents: number;
}

const NOISE: Source<Sale, number> = {
  splits: () => ['noise'],
  *read() {
    const records = Array.from({ length: 512 }, (_, i) => ({ id: -1 - i, shop: 'noise', cents: 0 }));
    for (;;) yield { records, position: 0 };
  },
};

const SLOW: Sink<unknown> = { guarantee: 'at-least-once', open: () => ({ write: () => setTimeout(5) }) };

export default job(import.meta.url, (flow, { root, isNoisy }: { root: string; isNoisy: boolean }) => {
  const sales = flow.input<Sale>('sales');
  const refunds = flow.input<Sale>('refunds');
  const file = flow.from('file', csv(join(root, 'sales.csv'), { id: 'int', shop: 'string', cents: 'int' }));
  const latest = sales.keyBy('id').latest('latest');
  const passed = sales.keyBy('id').process('pass', { onRecord: (sale, _, emit: Emit<Sale>) => void emit(sale) });
  const looked = sales.keyBy('id').lookup('look', file.keyBy('id').latest('filed'), (sale) => sale);
  const told = sales.process('told', {
    broadcast: { refunded: refunds.keyBy('id').latest('refunded') },
    onRecord: (sale, _, emit: Emit<Sale>) => void emit(sale),
  });
  const joined = sales.keyBy('id').join('join', passed.keyBy('id'), { ttl: '1h', clock: 'wall' }, (sale) => sale);
  const beside = sales.union(file).union(isNoisy ? flow.from('noise', NOISE) : refunds.filter(() => false));
  const mixed = beside.keyBy('id').process('mix', { onRecord: (sale, _, emit: Emit<Sale>) => void emit(sale) });
  if (isNoisy) mixed.to('slow', SLOW);
  const byShop = (id: string, stream: typeof passed) => stream.keyBy('shop').aggregate(id, { cents: sum('cents') });
  return {
    sales,
    refunds,
    latest,
    direct: byShop('direct', sales),
    processed: byShop('processed', passed),
    grouped: latest.groupBy('shop').aggregate('grouped', { cents: sum('cents') }),
    looked: byShop('looked', looked),
    broadcast: byShop('broadcast', told),
    joined: byShop('joined', joined),
    beside: byShop('beside', mixed),
    both: byShop('both', sales.union(refunds)),
    rejected: flow.rejects.keyBy('step').aggregate('rejected', { records: count() }),
  };
});
