// Exact. A map holds the month's users, and a timer at the month's end counts and clears it.
import { type Emit, job, mapState, type Stream, sum, timer, valueState } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

/** A map is on one worker, and is cleared in one call, so a big site needs many. */
const SHARDS = 1024;

export function clearedMap(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .map(({ site, user, at }) => ({ site, user, end: MONTH.end(at), shard: user % SHARDS }))
    .keyBy('site', 'end', 'shard')
    .process('users', {
      state: { users: mapState<number, true>(), size: valueState<number>(), monthEnd: timer() },
      onRecord({ user, end }, { state }) {
        if (state.users.has(user)) return;
        const size = state.size.get() ?? 0;
        if (size === 0) state.monthEnd.set(end - 1);
        state.users.set(user, true);
        state.size.set(size + 1);
      },
      onTimer(_, { key, state }, emit: Emit<{ site: string; size: number }>) {
        emit({ site: key.site, size: state.size.get()! });
        state.users.clear();
        state.size.clear();
      },
    })
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: sum('size') })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, clearedMap));
