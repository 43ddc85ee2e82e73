/** Selection: the bids on every 123rd auction. The original names five auctions, which would give almost nothing. */
import { job } from 'millrace';
import type { Params } from '../harness.js';
import { publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const selected = site(flow, params)
    .bids()
    .filter((bid) => bid.auction % 123 === 0)
    .map(({ auction, price }) => ({ auction, price }));
  return publish(selected, params);
});
