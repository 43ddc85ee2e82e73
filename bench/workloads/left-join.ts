import { job } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { pairDigest } from '../wide/events.js';
import { transfers } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const payments = transfers(flow, params, 'payments').keyBy('order');
  transfers(flow, params, 'orders')
    .keyBy('order')
    .leftJoin('paid', payments, { ttl: span(params, 3000) }, pairDigest)
    .to('digests', digests(params));
});
