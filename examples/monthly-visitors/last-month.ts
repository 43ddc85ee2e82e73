// Exact. Each user remembers the last month in which they were counted, and the first visits are summed.
import { count, type Emit, job, type Stream, valueState } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function lastMonth(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site', 'user')
    .process('first-visits', {
      // Otherwise a visit of 1 February could overtake one of 31 January, and hide it.
      order: 'event',
      // The TTL only frees space, so any that outlasts a month gives the same counts.
      state: { counted: valueState<number>({ ttl: '40d' }) },
      onRecord(visit, { state }, emit: Emit<Visit>) {
        const month = MONTH.index(visit.at);
        if (state.counted.get() === month) return;
        state.counted.set(month);
        emit(visit);
      },
    })
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: count() })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, lastMonth));
