import { fold, job, tumbling } from 'millrace';
import { type Bid, hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

/** The variance of the prices times the square of their number, which is a whole number. */
const spread = fold({
  init: () => ({ count: 0, sum: 0, squares: 0 }),
  add(moments, { price }: Bid) {
    moments.count++;
    moments.sum += price;
    moments.squares += price * price;
    return moments;
  },
  merge: (a, b) => ({ count: a.count + b.count, sum: a.sum + b.sum, squares: a.squares + b.squares }),
  result: ({ count, sum, squares }) => count * squares - sum * sum,
});

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('spreads', { spread })
    .map((row) => hash(row.bidder, row.start, row.spread, 0))
    .to('digests', digests(params));
});
