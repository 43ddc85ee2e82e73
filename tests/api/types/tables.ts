/** Compiled, never run. */
import {
  approxDistinct,
  bitmapDistinct,
  count,
  distinct,
  type InputPort,
  job,
  jsonl,
  max,
  type OutputBatch,
  type Receipt,
  type Stream,
  start,
  sum,
  type Table,
} from 'millrace';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type RowOf<T> = T extends Table<infer Row, infer _Key, infer _Spread> ? Row : never;
type Order = { id: string; n: number; big: bigint; kind: 'web' | 'shop'; note?: string; at: number };
type Refund = { id: string; n: number; refundedAt: number };
type Total = { id: string; n: number; orders: number; latest: number; _partial?: string[] };

const shop = job('x', (flow) => {
  const orders = flow.input<Order>('orders', { time: 'at' });
  const refunds = flow.from('refunds', jsonl<Refund>('f'));

  const latest = orders.keyBy('id', 'n').latest('latest', { sequence: 'at', deleteIf: (order) => order.n < 0 });
  true satisfies Same<RowOf<typeof latest>, Order>;
  // @ts-expect-error sequence that is not a number
  orders.keyBy('id').latest('a', { sequence: 'id' });

  const patched = orders.union(refunds).keyBy('id', 'n').patch('patched');
  true satisfies Same<
    RowOf<typeof patched>,
    { id: string; n: number; big?: bigint; kind?: 'web' | 'shop'; note?: string; at?: number; refundedAt?: number }
  >;
  // @ts-expect-error key that only one side has
  orders.union(refunds).keyBy('kind');

  const totals = orders.keyBy('id', 'n').aggregate('totals', { orders: count(), latest: max('at') });
  true satisfies Same<RowOf<typeof totals>, Total>;
  // @ts-expect-error sum of a string
  orders.keyBy('id').aggregate('b', { t: sum('id') });

  const users = orders
    .keyBy('kind')
    .aggregate('users', { a: distinct('id'), b: bitmapDistinct('big', { bits: 64 }), c: approxDistinct('id') });
  true satisfies Same<
    RowOf<typeof users>,
    { kind: 'web' | 'shop'; a: number; b: number; c: number; _partial?: string[] }
  >;
  // @ts-expect-error bitmap of strings
  orders.keyBy('id').aggregate('c', { users: bitmapDistinct('id') });
  // @ts-expect-error bigints in a bitmap of 32 bits
  orders.keyBy('id').aggregate('d', { users: bitmapDistinct('big') });
  orders.keyBy('id').aggregate('e', { notes: distinct('note') });

  const groups = totals.groupBy('n').aggregate('groups', { ids: count(), orders: sum('orders') });
  true satisfies Same<RowOf<typeof groups>, { n: number; ids: number; orders: number; _partial?: string[] }>;
  // @ts-expect-error field of the records, which the rows do not have
  totals.groupBy('kind');
  // @ts-expect-error field that a patched row may lack
  patched.groupBy('kind');
  // @ts-expect-error a group's rows go with the table's, and have no TTL
  totals.groupBy('n').aggregate('f', { ids: count() }, { ttl: '1d' });

  const changes = totals.changes();
  true satisfies Same<
    Of<typeof changes>,
    { id: string; n: number; at: number; before: Total | undefined; after: Total | undefined }
  >;

  const byLeadingPart = refunds.keyBy('id').lookup('part', totals, (refund, rows) => ({ refund, rows }));
  true satisfies Same<Of<typeof byLeadingPart>, { refund: Refund; rows: Iterable<Readonly<Total>> }>;
  refunds.keyBy('id', 'refundedAt').lookup('whole key, under other names', totals, () => 0);
  orders.keyBy('kind').lookup('literals against strings', totals, () => 0);
  orders.keyBy('id').lookup('strings against literals', users, () => 0);
  // @ts-expect-error number key against a table that starts with a string
  orders.keyBy('n').lookup('g', totals, () => 0);
  // @ts-expect-error bigint against a number, in the second place
  orders.keyBy('id', 'big').lookup('h', totals, () => 0);
  // @ts-expect-error key longer than the table's
  orders.keyBy('id', 'n', 'at').lookup('i', totals, () => 0);

  const spread = orders.keyBy('id', 'n', 'at').latest('spread', { spreadBy: 2 });
  orders.keyBy('id', 'n').lookup('as long as spreadBy', spread, () => 0);
  orders.keyBy('id', 'n', 'at').lookup('longer than spreadBy', spread, () => 0);
  // @ts-expect-error key shorter than spreadBy
  orders.keyBy('id').lookup('j', spread, () => 0);
  const spreadPatches = orders.keyBy('id', 'n').patch('patches', { spreadBy: 2 });
  // @ts-expect-error the same for a patch
  orders.keyBy('id').lookup('k', spreadPatches, () => 0);
  const spreadTotals = orders.keyBy('id', 'n').aggregate('counts', { c: count() }, { spreadBy: 2 });
  // @ts-expect-error the same for an aggregate
  orders.keyBy('id').lookup('l', spreadTotals, () => 0);
  const spreadGroups = latest.groupBy('id', 'n').aggregate('pairs', { c: count() }, { spreadBy: 2 });
  // @ts-expect-error the same for a group
  orders.keyBy('id').lookup('m', spreadGroups, () => 0);

  const ids = orders.map((order) => order.id);
  return { orders, totals, out: ids.output('out'), ids, refunds };
});

const { ports } = await start(shop);
true satisfies Same<typeof ports.orders, InputPort<Order>>;
true satisfies Same<typeof ports.out, AsyncIterable<OutputBatch<string>>>;

declare const order: Order;
const after = await ports.orders.push([order, order]);
const total = await ports.totals.get({ id: 'a', n: 1 }, { after });
const scanned = ports.totals.scan({ id: 'a' }, { after });
true satisfies Same<typeof after, Receipt>;
true satisfies Same<typeof total, Total | undefined>;
true satisfies Same<typeof scanned, AsyncIterable<Total>>;
// @ts-expect-error part of a key
ports.totals.get({ id: 'a' });
// @ts-expect-error key of another type
ports.totals.get({ id: 'a', n: '1' });
// @ts-expect-error prefix that is not of the key
ports.totals.scan({ orders: 1 });
// @ts-expect-error push that was not awaited
ports.totals.get({ id: 'a', n: 1 }, { after: ports.orders.push(order) });
// @ts-expect-error only the job says whether it is full
ports.orders.full = false;

type NoHostPort = 'only inputs, outputs and tables reach the host';
true satisfies Same<typeof ports.ids.mistake, NoHostPort>;
true satisfies Same<typeof ports.refunds.mistake, NoHostPort>;
// @ts-expect-error a plain stream cannot be read
for await (const _ of ports.ids);
// @ts-expect-error a source takes pushes only in a simulation
ports.refunds.push({ id: 'a', n: 1, refundedAt: 0 });
