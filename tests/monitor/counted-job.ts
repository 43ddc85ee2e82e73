/** A job whose totals follow from `orders`. */
import { count, type Emit, job, type Sink, timer, tumbling, valueState } from 'millrace';
import { feed } from '../harness/feed.js';

export const ODD_ID = 'odd "id" \\ with\na line';

const nowhere: Sink<unknown> = { guarantee: 'idempotent', open: () => ({ write() {} }) };

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const large = flow.counter('large_orders', 'Orders of 900 cents or more.');
  const workers = flow.gauge('workers_seen');
  const orders = flow.from('orders', feed<{ shop: string; cents: number; at: number }>(root), { time: 'at' });
  orders.keyBy('shop').window(tumbling('1s')).aggregate('per-second', { orders: count() }).to(ODD_ID, nowhere);
  orders
    .filter(({ cents }) => cents % 2 === 0)
    .keyBy('shop')
    .process('totals', {
      state: { cents: valueState<number>(), closing: timer() },
      onRecord({ cents }, { state }, emit: Emit<number>) {
        if (cents < 0) throw new Error('no price');
        state.cents.set((state.cents.get() ?? 0) + cents);
        state.closing.set(1e12);
        workers.set(1);
        if (cents < 900) return;
        large.add();
        emit(cents);
        emit(cents);
      },
      onTimer() {},
    })
    .to('twice', nowhere);
  flow.rejects.to('rejects', nowhere);
});
