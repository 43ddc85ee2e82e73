import { job } from 'millrace';
import { hash } from '../events.js';
import { finalDigests, type Params, timing } from '../harness.js';
import { purchasesOf, sellerEventsAmong, sellersOf } from '../wide/changes.js';
import { partitioned } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const sellerEvents = sellerEventsAmong(params.events);
  const sellers = flow
    .from('sellers', partitioned({ ...params, events: sellerEvents }, sellersOf(params)), timing(params))
    .keyBy('seller')
    .latest('last-sellers');
  flow
    .from(
      'purchases',
      partitioned({ ...params, events: params.events - sellerEvents }, purchasesOf(params)),
      timing(params),
    )
    .keyBy('bidder')
    .latest('last-purchases')
    .join('sold', sellers, { on: { seller: 'seller' }, outer: 'left' }, ({ seller, price }, row) => ({
      seller,
      price,
      level: row?.level ?? 0,
    }))
    .changes()
    .to(
      'digests',
      finalDigests(params, (row) => hash(row.bidder, row.seller, row.price, row.level)),
    );
});
