/** Gives two outputs what it is fed. Each record says how many copies it makes, and how large. */
import { job } from 'millrace';
import { feed } from '../../harness/feed.js';

export interface Order {
  id: number;
  copies?: number;
  padBytes?: number;
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const orders = flow.from('orders', feed<Order>(root));
  const copies = orders.flatMap(({ id, copies = 1, padBytes = 0 }) => {
    const pad = new Uint8Array(padBytes);
    return Array.from({ length: copies }, (_, copy) => ({ id, copy, pad }));
  });
  return { copies: copies.output('copies'), orders: orders.output('orders-out') };
});
