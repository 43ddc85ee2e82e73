import { first, job, last, maxBy, stddev, sum, tumbling } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { offerOf, statisticsDigest } from '../wide/changes.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 10_000)
    .map(offerOf)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('statistics', {
      spread: stddev('price'),
      opening: first('price'),
      closing: last('channel'),
      best: maxBy('price'),
      even: sum('price', { where: ({ auction }) => auction % 2 === 0 }),
    })
    .map((row) => statisticsDigest(row.bidder, row.start, row))
    .to('digests', digests(params));
});
