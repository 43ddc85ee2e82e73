/** Currency conversion: every bid, in euros. */
import { job } from 'millrace';
import type { Params } from '../harness.js';
import { publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const inEuros = site(flow, params)
    .bids()
    .map(({ auction, bidder, price, dateTime, extra }) => ({ auction, bidder, price: 0.908 * price, dateTime, extra }));
  return publish(inEuros, params);
});
