import { count, job, jsonl, max, sum, tumbling } from 'millrace';
import { hash, tag, textHash, type View } from '../events.js';
import { digests, type Params, timing } from '../harness.js';

const served = (view: View): number => (view.status === 200 ? view.bytes : 0);

export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from('views', jsonl<View>(params.input), timing(params))
    .keyBy('user')
    .window(tumbling('10s'))
    .aggregate('totals', { count: count(), sum: sum(served), max: max(served), tags: sum((view) => tag(view.url)) })
    .map((row) => hash(textHash(row.user), row.start, row.count, hash(row.sum, row.max, row.tags, 0)))
    .to('digests', digests(params));
});
