import {
  approxPercentile,
  count,
  csv,
  type Decimal,
  decimal,
  first,
  job,
  last,
  max,
  maxBy,
  mean,
  min,
  minBy,
  percentile,
  present,
  type Stream,
  stddev,
  sum,
  top,
  tumbling,
} from 'millrace';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;

export default job(import.meta.url, (flow) => {
  const columns = {
    id: 'int',
    shop: 'string',
    user: 'int?',
    bid: 'float?',
    wei: 'bigint',
    price: 'decimal(9,2)',
    at: 'time',
  } as const;
  const lines = flow.from('lines', csv('lines.csv', columns), { time: 'at' });
  type Line = { [F in keyof Of<typeof lines> | 'isLarge']: (Of<typeof lines> & { isLarge: boolean })[F] };

  const rows = lines
    .keyBy('shop', { isLarge: (line) => line.id > 9 })
    .window(tumbling('1m'))
    .aggregate('rows', {
      paid: count({ where: (line) => line.user !== null }),
      some: sum('id', { where: (line) => line.user !== null }),
      low: min('bid'),
      wei: max('wei'),
      money: sum('price'),
      double: sum((line) => decimal.multiply(line.price, 2)),
      average: mean('price'),
      bids: mean('bid'),
      spread: stddev('id'),
      median: percentile('id', 0.5),
      tail: approxPercentile('bid', [0.95, 0.99]),
      open: first('price'),
      close: last('bid', { by: 'id' }),
      cheapest: minBy('price'),
      highest: maxBy('bid'),
      best: top(3, 'wei'),
    });
  true satisfies Same<
    Of<typeof rows>,
    {
      shop: string;
      isLarge: boolean;
      start: number;
      end: number;
      final: boolean;
      _partial?: string[];
      paid: number;
      some: number | null;
      low: number | null;
      wei: bigint;
      money: Decimal;
      double: Decimal;
      average: number;
      bids: number | null;
      spread: number | null;
      median: number;
      tail: [number, number] | null;
      open: NonNullable<Decimal>;
      close: number | null;
      cheapest: Line;
      highest: Line | null;
      best: Line[];
    }
  >;

  // @ts-expect-error key that may be null
  lines.keyBy('user');
  // @ts-expect-error computed key that may be null
  lines.keyBy({ buyer: (line) => line.user });
  const known = lines.filter(present('user'));
  true satisfies Same<Of<typeof known>['user'], number>;
  true satisfies Same<Of<typeof known>['bid'], number | null>;
  // @ts-expect-error field that the records lack
  lines.filter(present('buyer'));

  const orders = lines.keyBy('id').latest('orders');
  const users = known.keyBy('user').aggregate('users', { orders: count() });
  const hourly = orders
    .groupBy({ city: (order) => order.shop.slice(1) })
    .window(tumbling('1h'), { time: 'at' })
    .aggregate('hourly', { n: count() })
    .finalRows();
  true satisfies Same<Of<typeof hourly>, { city: string; start: number; end: number; n: number; _partial?: string[] }>;

  const joined = orders
    .join('joined', users, { on: { user: 'user' }, outer: 'left' }, (order, user) => ({
      shop: order.shop,
      orders: user?.orders,
    }))
    .finalRows();
  true satisfies Same<Of<typeof joined>, { id: number; shop: string; orders: number | undefined }>;
  const pairs = users
    .join('pairs', orders, { on: { user: 'user' } }, (user, order) => ({ n: user.orders + order.id }))
    .finalRows();
  true satisfies Same<Of<typeof pairs>, { _key: string; n: number }>;
  // @ts-expect-error side that may be absent
  orders.join('a', users, { on: { user: 'user' }, outer: 'full' }, (order) => ({ id: order.id }));
  // @ts-expect-error field that the right table lacks
  orders.join('b', users, { on: { user: 'id' } }, () => ({}));
  const byId = lines.keyBy('id');
  // @ts-expect-error side that may be absent
  byId.intervalJoin('c', byId, { from: '0s', to: '1s', outer: 'left' }, (a, b) => a.id + b.id);
});
