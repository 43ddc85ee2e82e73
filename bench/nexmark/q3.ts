/**
 * Local item suggestion: who sells in category 10, in three states. The standard join keeps everything for ever, and
 * this one for a day, which is longer than anybody is active.
 */
import { job } from 'millrace';
import type { Params } from '../harness.js';
import { publish, site } from './site.js';

const STATES = new Set(['OR', 'ID', 'CA']);

export default job(import.meta.url, (flow, params: Params) => {
  const { people, auctions } = site(flow, params);
  const locals = people()
    .filter((person) => STATES.has(person.state))
    .keyBy('id');
  const offers = auctions()
    .filter((auction) => auction.category === 10)
    .keyBy('seller')
    .join('offers', locals, { ttl: '1d' }, ({ id }, { name, city, state }) => ({ name, city, state, id }));
  return publish(offers, params);
});
