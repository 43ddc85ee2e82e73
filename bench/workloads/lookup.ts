import { job } from 'millrace';
import { digests, generated, type Params } from '../harness.js';
import { account, accountDigest, accountsAmong } from '../wide/events.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const rows = accountsAmong(params.events);
  const accounts = flow
    .from('rows', generated({ ...params, events: rows }, account), { bootstrap: true })
    .keyBy('bidder')
    .latest('accounts');
  bids(flow, { ...params, events: params.events - rows }, rows)
    .keyBy('bidder')
    .lookup('enriched', accounts, (event, [row]) => accountDigest(event, row!))
    .to('digests', digests(params));
});
