import { job, tumbling } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { pairDigest } from '../wide/events.js';
import { transfers } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const payments = transfers(flow, params, 'payments').keyBy('order');
  transfers(flow, params, 'orders')
    .keyBy('order')
    .windowJoin('paid', payments, tumbling(span(params, 10_000)), pairDigest)
    .to('digests', digests(params));
});
