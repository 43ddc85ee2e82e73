import { job } from 'millrace';
import { digests, generated, type Params, timing } from '../harness.js';
import { order, orderDigest } from '../orders.js';
import { runningCount } from '../running-count.js';

export default job(import.meta.url, (flow, params: Params) => {
  const orders = flow.from('orders', generated(params, order), timing(params));
  runningCount(orders.keyBy('customer'), orderDigest).to('digests', digests(params));
});
