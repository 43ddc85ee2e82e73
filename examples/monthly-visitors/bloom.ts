// Never too high, and under 1% too low. A Bloom filter of a fixed size passes on first visits, which are counted.
import { count, job, type Stream } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

/** `expected` is the most visitors of a month, summed over the sites. Beyond it, ever more of them are missed. */
export function bloom(visits: Stream<Visit>, expected = 100_000): Stream<Visitors> {
  return visits
    .keyBy('site', 'user')
    .window(MONTH)
    .first('first-visits', { bloom: { expected, error: 0.01 } })
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: count() })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, bloom));
