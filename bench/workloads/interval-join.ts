import { job } from 'millrace';
import { hash, tag } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { transfers } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const orders = transfers(flow, params, 'orders').keyBy('order');
  const payments = transfers(flow, params, 'payments').keyBy('order');
  orders
    .intervalJoin('paid', payments, { from: '0s', to: span(params, 3000) }, (order, payment) =>
      hash(
        order.order,
        order.amount - payment.amount,
        payment.ts - order.ts,
        tag(order.channel) - tag(payment.channel),
      ),
    )
    .to('digests', digests(params));
});
