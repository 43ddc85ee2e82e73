// WRONG for calendar months: a user is counted and then ignored for 30 days, wherever a month ends.
import { count, type Emit, job, type Stream, valueState } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function wrongTtl(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site', 'user')
    .process('first-visits', {
      order: 'event',
      state: { seen: valueState<true>({ ttl: '30d' }) },
      onRecord(visit, { state }, emit: Emit<Visit>) {
        if (state.seen.get()) return;
        state.seen.set(true);
        emit(visit);
      },
    })
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: count() })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, wrongTtl));
