/** Compiled, never run. */
import {
  count,
  type Emit,
  job,
  jsonl,
  listState,
  mapState,
  type Stream,
  session,
  type Trigger,
  type TriggerContext,
  timer,
  top,
  tumbling,
} from 'millrace';
import { simulate } from 'millrace/testing';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Order = { id: string; n: number; at: number };
type Payment = { order: string; paidAt: number | null; at: number };
type OrderWindow = { id: string; start: number; end: number; watermark: number };

const everyHundred: Trigger<Order, number> = {
  kind: 'every hundred',
  onRecord(order, window) {
    true satisfies Same<typeof order, Order>;
    true satisfies Same<typeof window, TriggerContext<number>>;
    true satisfies Same<typeof window.state, number | undefined>;
    window.state = (window.state ?? 0) + order.n;
    return window.state >= 100 ? 'fire-and-purge' : undefined;
  },
  onMerge(states) {
    true satisfies Same<typeof states, readonly number[]>;
  },
};

const shop = job('x', (flow) => {
  const source = flow.from('orders', jsonl<Order>('f'), { time: 'at' });
  const orders = source.keyBy('id');
  const payments = flow.from('payments', jsonl<Payment>('f'), { time: 'at' }).keyBy('order');
  const table = source.keyBy('id', 'n').latest('table');

  const alerts = orders.process('alerts', {
    state: { due: timer(), retry: timer<number>(), seen: listState<string>(), totals: mapState<string, number>() },
    broadcast: { table },
    onRecord(order, { state, broadcast }, emit: Emit<string>) {
      const row = broadcast.table.get(order.id, order.n);
      const totals = [...state.totals];
      true satisfies Same<typeof row, Readonly<Order> | undefined>;
      true satisfies Same<typeof broadcast.table.rows, readonly Readonly<Order>[]>;
      true satisfies Same<typeof totals, [string, number][]>;
      state.due.set(order.at);
      state.retry.set(order.at, 1);
      emit('a');
    },
    onTimer(fired, { key }, emit) {
      true satisfies Same<typeof fired.name, 'due' | 'retry'>;
      if (fired.name === 'retry') true satisfies Same<typeof fired, { name: 'retry'; tag: number; at: number }>;
      true satisfies Same<typeof key, { id: string }>;
      true satisfies Same<typeof emit, Emit<string>>;
    },
  });

  const best = source.window(tumbling('1m')).aggregate('best', { orders: top(3, 'n') });
  true satisfies Same<
    Of<typeof best>,
    { start: number; end: number; final: boolean; orders: Order[]; _partial?: string[] }
  >;

  const visits = orders
    .window(
      session((order) => {
        true satisfies Same<typeof order, Order>;
        return order.n;
      }),
      { trigger: everyHundred },
    )
    .aggregate('visits', { c: count() });
  true satisfies Same<
    Of<typeof visits>,
    { id: string; start: number; end: number; final: boolean; c: number; _partial?: string[] }
  >;
  // @ts-expect-error trigger of another record
  payments.window(tumbling('1m'), { trigger: everyHundred });

  const near = orders.intervalJoin('near', payments, { from: '-1m', to: '1m' }, (left, right) => ({ left, right }));
  const inner = orders.join('inner', payments, { ttl: '1m' }, (left, right) => ({ left, right }));
  const outer = orders.leftJoin('outer', payments, { ttl: '1m' }, (left, right) => ({ left, right }));
  const windowed = orders.windowJoin('windowed', payments, tumbling('1m'), (left, right) => ({ left, right }));
  const grouped = orders.coGroup('grouped', payments, tumbling('1m'), (left, right, of) => [{ left, right, of }]);
  true satisfies Same<Of<typeof near>, { left: Order; right: Payment }>;
  true satisfies Same<Of<typeof inner>, { left: Order; right: Payment }>;
  true satisfies Same<Of<typeof outer>, { left: Order; right: Payment | undefined }>;
  true satisfies Same<Of<typeof windowed>, { left: Order; right: Payment }>;
  true satisfies Same<Of<typeof grouped>, { left: Iterable<Order>; right: Iterable<Payment>; of: OrderWindow }>;

  return { source, alerts, table };
});

const { ports } = simulate(shop, { now: 0 });
const split = ports.source.split('a');
true satisfies Same<keyof typeof ports, 'source' | 'alerts' | 'table'>;
true satisfies Same<Parameters<typeof ports.source.push>, Order[]>;
true satisfies Same<Parameters<typeof split.push>, Order[]>;
true satisfies Same<ReturnType<typeof ports.alerts.take>, string[]>;
true satisfies Same<typeof ports.table.get, (key: { id: string; n: number }) => Order | undefined>;
