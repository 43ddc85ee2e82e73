import { job } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { outerPairDigest } from '../wide/changes.js';
import { transfers } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const payments = transfers(flow, params, 'payments').keyBy('order');
  transfers(flow, params, 'orders')
    .keyBy('order')
    .intervalJoin('paid', payments, { from: '0s', to: span(params, 3000), outer: 'full' }, outerPairDigest)
    .to('digests', digests(params));
});
