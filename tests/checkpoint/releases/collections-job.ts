/** The job that wrote `stored/version-3-collections`: a savepoint on two workers, with `BEFORE` pushed. */
import { count, type Emit, job, listState, mapState, sliding, timer, top, valueState } from 'millrace';

type Event = { user: string; at: number; n: number };

/** Ada's map and list fit their rows, and Bob's do not. */
export const BEFORE: Event[] = [
  ...Array.from({ length: 70 }, (_, n) => ({ user: 'bob', at: 1000 + n * 100, n })),
  { user: 'ada', at: 8000, n: 1 },
  { user: 'ada', at: 8100, n: 2 },
];
export const AFTER: Event[] = [{ user: 'ada', at: 8200, n: 4 }];

export default job(import.meta.url, (flow, _: { root: string }) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const users = events.keyBy('user');
  const held = users.process('held', {
    state: {
      map: mapState<string, { n: number }>({ ttl: '1h' }),
      list: listState<Event>(),
      last: valueState<{ seen: Set<number>; at: Date; name: string }>(),
      report: timer<string>(),
    },
    onRecord(event, { state }) {
      const { n, at, user } = event;
      state.map.set(`entry ${n}`, { n });
      state.list.push(event);
      state.last.set({ seen: new Set([n]), at: new Date(at), name: `${user} 東` });
      state.report.set(60_000, 'report');
    },
    onTimer({ tag }, { state }, emit: Emit<string>) {
      const { seen, at, name } = state.last.get()!;
      const mapped = [...state.map].reduce((total, [, { n }]) => total + n, 0);
      const listed = [...state.list.items].reduce((total, { n }) => total + n, 0);
      emit(`${tag} ${name}: ${mapped} ${listed} ${[...seen]} ${at.getTime()}`);
    },
  });
  const slid = users
    .window(sliding('8s', { every: '1s' }))
    .aggregate('slid', { count: count(), best: top(1, 'n') })
    .filter(({ start }) => start === 1000)
    .map((row) => `slid ${row.user}: ${row.count} ${row.best[0]!.n}`);
  return { events, lines: held.union(slid).output('lines') };
});
