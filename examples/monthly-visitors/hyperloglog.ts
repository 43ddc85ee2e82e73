// An estimate with a standard error under 1%, in at most 12 KB for each site and month.
import { approxDistinct, job, type Stream } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function hyperLogLog(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: approxDistinct('user', { error: 0.01 }) })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, hyperLogLog));
