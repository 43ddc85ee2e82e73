import { job, type Stream } from 'millrace';
import { hash, type Transfer, tag, transfer } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export default job(import.meta.url, (flow, params: Params) => {
  const everyOther = (id: string, first: number): Stream<Transfer> => {
    const events = Math.ceil((params.events - first) / 2);
    return flow.from(
      id,
      generated({ ...params, events }, (i) => transfer(i * 2 + first)),
      timing(params),
    );
  };
  const orders = everyOther('orders', 0).keyBy('order');
  const payments = everyOther('payments', 1).keyBy('order');
  orders
    .intervalJoin('paid', payments, { from: '0s', to: '3s' }, (order, payment) =>
      hash(
        order.order,
        order.amount - payment.amount,
        payment.ts - order.ts,
        tag(order.channel) - tag(payment.channel),
      ),
    )
    .to('digests', digests(params));
});
