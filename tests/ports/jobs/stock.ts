/** A table with a key of three fields, and one whose rows expire. */
import { job } from 'millrace';

export interface Item {
  region: string;
  shop: number;
  item: number;
  pad?: string;
  isGone?: boolean;
}

export default job(import.meta.url, (flow, _: { root: string }) => {
  const items = flow.input<Item>('items');
  const visits = flow.input<{ visitor: number; at: number; pad: string }>('visits', { time: 'at' });
  return {
    items,
    visits,
    stock: items.keyBy('region', 'shop', 'item').latest('stock', { spreadBy: 2, deleteIf: ({ isGone }) => !!isGone }),
    recent: visits.keyBy('visitor').latest('recent', { ttl: '2m' }),
  };
});
