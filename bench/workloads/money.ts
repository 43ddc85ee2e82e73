import { count, job, sum, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { keysOf, span } from '../shape.js';
import { charge } from '../wide/changes.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bidders = keysOf(params, 10_000);
  const charges = generated(params, (i) => charge(i, bidders));
  flow
    .from('charges', charges, timing(params))
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('totals', { charges: count(), total: sum('amount') })
    .map((row) => hash(row.bidder, row.start, row.charges, Number(row.total.replace('.', ''))))
    .to('digests', digests(params));
});
