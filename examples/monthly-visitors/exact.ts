// Exact, for ids of any kind. Each visitor is an entry, and the month's entries are dropped when it closes.
import { distinct, job, type Stream } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function exact(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: distinct('user') })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, exact));
