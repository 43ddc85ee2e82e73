/**
 * The average winning bid of each category. The standard query revises one average for ever; this one gives it once for
 * each day, so that its rows do not depend on the order of arrival. As in Flink's SQL version, reserves are ignored.
 */
import { job, max, mean, session, tumbling } from 'millrace';
import type { Params } from '../harness.js';
import { longestAuctionMs, USUAL_RATE } from './events.js';
import { publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const { auctions, bids } = site(flow, params);
  const longest = `${longestAuctionMs(params.rate ?? USUAL_RATE)}ms` as const;
  const averages = auctions()
    .keyBy('id')
    .intervalJoin('bids', bids().keyBy('auction'), { from: '0ms', to: longest }, ({ id, category, expires }, bid) => ({
      id,
      category,
      price: bid.price,
      isInTime: bid.dateTime <= expires,
    }))
    .filter((bid) => bid.isInTime)
    .keyBy('id', 'category')
    // No two bids of an auction are further apart, so each auction is one session.
    .window(session(longest))
    .aggregate('winners', { price: max('price') })
    .keyBy('category')
    .window(tumbling('1d'))
    .aggregate('averages', { average: mean('price') })
    .map(({ category, start, average }) => ({ category, start, average }));
  return publish(averages, params);
});
