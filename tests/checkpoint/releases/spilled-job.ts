/**
 * The job that left `stored/version-2-spilled`: its whole folder after a stop, on one worker with `memory: '1MB'`, with
 * `BEFORE` pushed. The files whose names end in `.br` have since been compressed with Brotli.
 */
import { count, type Emit, job, listState, mapState, sum, timer, top, tumbling, valueState } from 'millrace';

export type Event = { user: number; at: number; n: number; note: string; leaves: boolean };

export interface Report {
  user: number;
  due: number;
  last: Event | undefined;
  recent: number | undefined;
  list: number[];
  map: [string, number][];
}

export const USERS = 1200;
export const MINUTE = 60_000;
export const TTL_MS = 60 * MINUTE;
/** By then, what was written in the first quarter of an hour has expired. */
export const dueOf = (user: number): number => 75 * MINUTE + user;

/** An event of every `step`th user. Its note is long, so that few rows fill the memory. */
function round(minute: number, step: number, leaves = false): Event[] {
  return Array.from({ length: Math.ceil(USERS / step) }, (_, i) => {
    const user = i * step;
    return { user, at: minute * MINUTE, n: user + minute, note: `minute ${minute} `.repeat(30), leaves };
  });
}

export const BEFORE: Event[][] = [
  round(0, 1),
  round(20, 3),
  // These give three users a list and a map that do not fit their rows.
  Array.from({ length: 100 }, (_, i) => round(21 + i / 8, 500)).flat(),
  round(35, 17, true),
  round(40, 29),
  round(41, 301),
];
export const AFTER: Event[] = [...round(45, 5), ...round(50, 23, true)];
/** Moves the watermark past every timer, and no further. */
export const LAST: Event = { user: USERS, at: 77 * MINUTE, n: 0, note: '', leaves: true };

export default job(import.meta.url, (flow, _: { root: string }) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const users = events.keyBy('user');
  const reports = users.process('held', {
    state: {
      last: valueState<Event>(),
      recent: valueState<number>({ ttl: `${TTL_MS}ms` }),
      list: listState<number>(),
      map: mapState<string, number>(),
      report: timer<number>(),
    },
    onRecord(event, { state }) {
      const { user, at, n } = event;
      if (event.leaves) {
        for (const held of [state.last, state.recent, state.list, state.map]) held.clear();
        return;
      }
      if (at === 0) state.report.set(dueOf(user), user);
      state.last.set(event);
      state.recent.set(n);
      state.list.push(n);
      state.map.set(`at ${at}`, n);
    },
    onTimer({ tag, at }, { state }, emit: Emit<Report>) {
      const { last, recent, list, map } = state;
      emit({ user: tag, due: at, last: last.get(), recent: recent.get(), list: [...list.items], map: [...map] });
    },
  });
  const days = users.window(tumbling('1d')).aggregate('days', { count: count(), total: sum('n'), best: top(1, 'n') });
  const table = users.latest('table', { deleteIf: (event) => event.leaves });
  return { events, table, reports: reports.output('reports'), days: days.output('daily') };
});
