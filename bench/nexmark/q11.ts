/** User sessions: how many bids a person makes before a pause of more than 10 s. */
import { count, job, session } from 'millrace';
import type { Params } from '../harness.js';
import { publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const sessions = site(flow, params)
    .bids()
    .keyBy('bidder')
    .window(session('10s'))
    .aggregate('sessions', { bids: count() })
    .map(({ bidder, bids, start, end }) => ({ bidder, bids, start, end }));
  return publish(sessions, params);
});
