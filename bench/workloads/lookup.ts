import { job } from 'millrace';
import { bid } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { account, accountDigest, accountsAmong } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  const rows = accountsAmong(params.events, params);
  const accounts = flow
    .from('rows', generated({ ...params, events: rows, staysOpen: false }, account), { bootstrap: true })
    .keyBy('bidder')
    .latest('accounts');
  const bids = generated({ ...params, events: params.events - rows }, (i) => bid(i, rows));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .lookup('enriched', accounts, (event, [row]) => accountDigest(event, row!))
    .to('digests', digests(params));
});
