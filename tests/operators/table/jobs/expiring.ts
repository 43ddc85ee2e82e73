/** Each kind of table with each change of its TTL, before or after that change. */
import { count, distinct, job, type TableOptions } from 'millrace';
import { feed } from '../../../harness/feed.js';

/** An order without a shop only moves time. */
export type Order = { shop: string; order: number; at: number; deletes?: boolean };

export const KINDS = ['latest', 'patch', 'aggregate', 'groups'] as const;
export const CHANGES = [
  ['none', 'event'],
  ['none', 'wall'],
  ['event', 'none'],
  ['event', 'wall'],
  ['wall', 'none'],
  ['wall', 'event'],
] as const;

export default job(import.meta.url, (flow, { root, isChanged }: { root: string; isChanged: boolean }) => {
  const ttls = { none: {}, event: { ttl: '10s' }, wall: { ttl: isChanged ? '1ms' : '1h', clock: 'wall' } } as const;
  const orders = flow
    .from('orders', feed<Order>(root), { time: 'at' })
    .filter(({ shop }) => shop !== '')
    .keyBy('shop', 'order');
  const tables = CHANGES.flatMap(([from, to]) => {
    const options: TableOptions<1> = ttls[isChanged ? to : from];
    const idOf = (kind: (typeof KINDS)[number]): string => `${kind} from ${from} to ${to}`;
    const latest = orders.latest(idOf('latest'), { ...options, sequence: 'at', deleteIf: (row) => !!row.deletes });
    return [
      [idOf('latest'), latest],
      [idOf('patch'), orders.patch(idOf('patch'), options)],
      [idOf('aggregate'), orders.aggregate(idOf('aggregate'), { times: distinct('at') }, options)],
      [idOf('groups'), latest.groupBy('shop').aggregate(idOf('groups'), { orders: count() })],
    ];
  });
  return Object.fromEntries(tables);
});
