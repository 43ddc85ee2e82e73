import { type Flow, jsonl } from 'millrace';

type Paid = { buyer: string; seller: string; order: string; paidAt: number };
type Refund = { buyer: string; seller: string; order: string; refundedAt: number };
type Order = { paidAt?: number | null; refundedAt?: number | null };

/** Each side fills in its own column of an order, so a refund may arrive before its payment. */
export function orderEvents(flow: Flow) {
  const paid = flow.from('paid', jsonl<Paid>('paid/*.jsonl', { follow: true }), { time: 'paidAt', idle: '1m' });
  const refunds = flow.from('refunds', jsonl<Refund>('refunds/*.jsonl', { follow: true }), {
    time: 'refundedAt',
    idle: '1m',
  });
  return paid.union(refunds);
}

/** A field that has not come is undefined in a job's table, and null in a Paimon table. */
export function lastOrderOf({ buyer, seller }: { buyer: string; seller: string }, orders: Iterable<Order>) {
  let lastPaidAt: number | null = null;
  for (const { paidAt = null, refundedAt = null } of orders) {
    if (paidAt === null || refundedAt !== null) continue;
    if (lastPaidAt === null || paidAt > lastPaidAt) lastPaidAt = paidAt;
  }
  return { buyer, seller, lastPaidAt };
}
