/** Looks random orders up: in a Paimon table, or in one of the job's own that a bootstrap source fills. */
import { job } from 'millrace';
import { draw, mix } from '../events.js';
import { digests, generated, type Params } from '../harness.js';
import { digestOf, type Order, order, ordersAt } from './orders.js';

export interface LookupParams extends Params {
  readonly rows: number;
  readonly isOwn: boolean;
}

export const askedRow = (i: number, rows: number): number => draw(i, 7, rows);

function digestAll(_: unknown, rows: Iterable<Order>): number {
  let digest = 0;
  for (const row of rows) digest = (digest + digestOf(row)) | 0;
  return digest;
}

export default job(import.meta.url, (flow, params: LookupParams) => {
  const { rows } = params;
  const asked = flow
    .from(
      'asked',
      generated(params, (i) => ({ id: mix(askedRow(i, rows)) })),
    )
    .keyBy('id');
  const own = () =>
    flow
      .from('orders', generated({ ...params, events: rows }, order), { bootstrap: true })
      .keyBy('id')
      .latest('own');
  const found = params.isOwn
    ? asked.lookup('found', own(), digestAll)
    : asked.lookup('found', ordersAt(params.input), digestAll);
  found.to('digests', digests(params));
});
