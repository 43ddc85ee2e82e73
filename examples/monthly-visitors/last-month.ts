// Exact. Each user remembers the last month in which they were counted, and the first visits are summed.
import { count, type Emit, job, type Stream, valueState } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function lastMonth(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site', 'user')
    .process('first-visits', {
      // Odd and even months are kept apart, so that a visit of 1 February cannot hide a slower one of 31 January.
      // The TTL only frees space: any that outlasts a month gives the same counts.
      state: { odd: valueState<number>({ ttl: '40d' }), even: valueState<number>({ ttl: '40d' }) },
      onRecord(visit, { state }, emit: Emit<Visit>) {
        const month = MONTH.index(visit.at);
        const last = month % 2 === 0 ? state.even : state.odd;
        if ((last.get() ?? -Infinity) >= month) return;
        last.set(month);
        emit(visit);
      },
    })
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: count() })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, lastMonth));
