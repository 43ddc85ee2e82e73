/** Groups that a deploy edits in ways that leave the names and kinds of their aggregates as they were. */
import { count, first, job, percentile, sum } from 'millrace';
import { feed } from '../../../harness/feed.js';

export type Order = { order: number; shop: string; amount: number; placed: number; paid: number };

export default job(import.meta.url, (flow, { root, isEdited }: { root: string; isEdited: boolean }) => {
  const orders = flow.from('orders', feed<Order>(root)).keyBy('order').latest('latest');
  const shops = orders.groupBy('shop');
  const where = ({ amount }: Order): boolean => amount > 1;
  return {
    filtered: shops.aggregate('filtered', { total: isEdited ? sum('amount', { where }) : sum('amount') }),
    ranked: shops.aggregate('ranked', { opening: first('amount', { by: isEdited ? 'paid' : 'placed' }) }),
    typical: shops.aggregate('typical', { amount: percentile('amount', isEdited ? 1 : 0) }),
    computed: (isEdited ? orders.groupBy({ shop: ({ shop }) => shop.toUpperCase() }) : shops).aggregate('computed', {
      orders: count(),
    }),
  };
});
