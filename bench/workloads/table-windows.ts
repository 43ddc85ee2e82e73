import { count, job, sum, tumbling } from 'millrace';
import { hash, tag } from '../events.js';
import { finalDigests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 100_000)
    .keyBy('bidder')
    .latest('last-bids')
    .groupBy('channel')
    .window(tumbling(span(params, 10_000)), { time: 'ts' })
    .aggregate('channels', { bids: count(), total: sum('price') })
    .changes()
    .to(
      'digests',
      finalDigests(params, (row) => hash(tag(row.channel), row.start, row.bids, row.total)),
    );
});
