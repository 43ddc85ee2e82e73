import { calendar, type Flow, jsonl } from 'millrace';

type Order = { buyer: string; category: string; cents: number; at: number };
type Visit = { buyer: string; at: number };
type Daily = { category: string; orders: number; cents: number; at: number };

const DAY = calendar('day', 'Asia/Shanghai');
const DATE = new Intl.DateTimeFormat('sv', { timeZone: 'Asia/Shanghai' });

/** Orders and visits, each with its day as in `'20260131'`. A visit is no order and no money, in no category. */
export function activity(flow: Flow) {
  const timing = { time: 'at', disorder: '10s', idle: '1m' } as const;
  const orders = flow.from('orders', jsonl<Order>('orders/*.jsonl', { follow: true }), timing);
  const visits = flow.from('visits', jsonl<Visit>('visits/*.jsonl', { follow: true }), timing);
  return orders
    .map(({ buyer, category, cents, at }) => ({ buyer, category, orders: 1, cents, at }))
    .union(visits.map(({ buyer, at }) => ({ buyer, category: '', orders: 0, cents: 0, at })))
    .map((record) => ({ ...record, day: DATE.format(record.at).replaceAll('-', '') }));
}

/** Today is the day of the buyer's last order or visit. So the answer depends on the rows alone, and not on their order. */
export function gmvOf(buyer: string, daily: Iterable<Daily>, days: number) {
  const rows = [...daily].sort((a, b) => a.category.localeCompare(b.category));
  if (rows.length === 0) return { buyer, asOf: null, totals: '{}' };
  const asOf = Math.max(...rows.map(({ at }) => at));
  const totals = new Map<string, { orders: number; cents: number }>();
  for (const { category, orders, cents, at } of rows) {
    if (orders === 0 || DAY.index(asOf) - DAY.index(at) >= days) continue;
    const total = totals.get(category) ?? { orders: 0, cents: 0 };
    totals.set(category, { orders: total.orders + orders, cents: total.cents + cents });
  }
  return { buyer, asOf, totals: JSON.stringify(Object.fromEntries(totals)) };
}
