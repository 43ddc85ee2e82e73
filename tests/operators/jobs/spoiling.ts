/** Each kind of table three times: with a reader that leaves its changes alone, and with one and two that spoil them. */
import { count, job, top } from 'millrace';

export type Order = { id: number; shop: string; n: number; tags: string[] };

function spoil(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [name, part] of Object.entries(value)) {
    spoil(part);
    value[name] = 'spoilt';
  }
}

export const TABLES = {
  latest: (orders, id) => orders.keyBy('shop').latest(id),
  patch: (orders, id) => orders.keyBy('shop').patch(id),
  aggregate: (orders, id) => orders.keyBy('shop').aggregate(id, { n: count(), best: top<Order>(2, 'n') }),
  groups: (orders, id) =>
    orders
      .keyBy('id')
      .latest(`${id} rows`)
      .groupBy('shop')
      .aggregate(id, { best: top<Order>(2, 'n') }),
  join: (orders, id) =>
    orders
      .keyBy('shop')
      .latest(`${id} rows`)
      .join(
        id,
        orders
          .filter(() => false)
          .keyBy('id')
          .latest(`${id} none`),
        { on: { id: 'id' }, outer: 'left' },
        (row) => ({ row }),
      ),
};

export default job(import.meta.url, (flow) => {
  const orders = flow.input<Order>('orders');
  const seen = Object.entries(TABLES).flatMap(([kind, tableOf]) =>
    [['gentle'], ['only'], ['first', 'second']].flatMap((readers) => {
      const changes = tableOf(orders, `${kind} ${readers[0]}`).changes();
      return readers.map((reader) =>
        changes.keyBy('shop').process(`${reader} reader of ${kind}`, {
          onRecord(change, _context, emit) {
            emit({ kind, reader, text: JSON.stringify([change.before, change.after]) });
            if (reader !== 'gentle') spoil(change);
          },
        }),
      );
    }),
  );
  return { orders, seen: seen.reduce((all, each) => all.union(each)).output('seen') };
});
