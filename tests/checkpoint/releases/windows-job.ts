/** The job that wrote `stored/version-2-windows` and `version-3-windows`: savepoints on two workers, with `BEFORE` pushed and no output read. */
import {
  aggregatingState,
  calendar,
  count,
  countWindow,
  type Emit,
  evictors,
  fold,
  job,
  max,
  mean,
  min,
  reducingState,
  registerCodec,
  type Stream,
  session,
  sum,
  timer,
  top,
  triggers,
  tumbling,
  valueState,
} from 'millrace';

/** Each `n` is a power of two, so a sum shows which records it holds. */
type Event = { user: string; at: number; n: number };

/** With a `disorder` of 2 s, they leave the window that ends at 10 s open for late records, and the last one waiting. */
export const BEFORE: Event[] = [
  { user: 'ada', at: 1000, n: 1 },
  { user: 'ada', at: 11_000, n: 2 },
  { user: 'ada', at: 13_500, n: 4 },
];
export const AFTER: Event[] = [
  { user: 'ada', at: 2000, n: 8 },
  { user: 'ada', at: 13_000, n: 16 },
];

class Total {
  constructor(readonly n: number) {}
}

registerCodec('total', Total, { encode: ({ n }) => Uint8Array.of(n), decode: ([n]) => new Total(n!) });

const listed = fold({
  init: (): number[] => [],
  add: (list, { n }: Event) => [...list, n],
  merge: (a, b) => [...a, ...b],
  result: (list) => list.toSorted((a, b) => a - b).join('+'),
});

const sumOf = (events: Iterable<Event>): number => [...events].reduce((total, { n }) => total + n, 0);

export default job(import.meta.url, (flow, _: { root: string }) => {
  const events = flow.input<Event>('events', { time: 'at', disorder: '2s' });
  const users = events.keyBy('user');
  const only = (...ns: number[]) => events.filter(({ n }) => ns.includes(n)).keyBy('user');
  const minute = tumbling('1m');
  const total = { n: sum<Event>('n') };

  const sums = Object.entries({
    late: users.window(tumbling('10s'), { lateness: '1m' }),
    early: users.window(minute, { early: '20s' }),
    continuous: users.window(minute, { trigger: triggers.continuous('20s') }),
    purging: users.window(minute, { trigger: triggers.purging(triggers.count(2)) }),
    evicting: users.window(minute, { evict: evictors.count(3) }),
    merging: users.window(session('11s'), { lateness: '1s' }),
    counting: users.window(countWindow(4, { every: 2 })),
    calendar: users.window(calendar('month', 'Asia/Tokyo')),
    keyless: events.window(minute),
  }).map(([id, windowed]) =>
    windowed.aggregate(id, total).map(({ end, n, final }) => `${id} ${end}: ${n}${final ? ' final' : ''}`),
  );

  const lines: Stream<string>[] = [
    ...sums,
    users
      .window(minute)
      .aggregate('numbers', { count: count(), low: min('n'), high: max('n'), mean: mean('n') })
      .map((row) => `numbers: ${row.count} ${row.low} ${row.high} ${row.mean}`),
    users
      .window(minute)
      .aggregate('objects', { latest: top(2, 'at'), listed })
      .map((row) => `objects: ${sumOf(row.latest)} ${row.listed}`),
    users
      .window(minute)
      .reduce('reduce', (a, b) => ({ ...b, n: a.n + b.n }))
      .map(({ n }) => `reduce: ${n}`),
    users.window(minute).process('process', (records) => [`process: ${sumOf(records)}`]),
    only(1, 2).windowJoin('windowJoin', only(4, 16), minute, (left, right) => `windowJoin: ${left.n} ${right.n}`),
    only(1, 8).coGroup('coGroup', only(4, 16), minute, (left, right) => [`coGroup: ${sumOf(left)} ${sumOf(right)}`]),
    only(2).join('join', only(16), { ttl: '1m' }, (left, right) => `join: ${left.n} ${right.n}`),
    only(2).leftJoin('paired', only(4), { ttl: '1m' }, (left, right) => `paired: ${left.n} ${right?.n}`),
    only(2).leftJoin('alone', only(), { ttl: '1m' }, (left, right) => `alone: ${left.n} ${right?.n}`),
    only(1, 2, 4, 16).process('ordered', {
      order: 'event',
      state: {
        instance: valueState<Total>({ ttl: '1m' }),
        reduced: reducingState<number>((a, b) => a + b),
        mean: aggregatingState(mean<Event>('n')),
        alarm: timer({ clock: 'wall' }),
      },
      onRecord(event, { state }, emit: Emit<string>) {
        const instance = new Total((state.instance.get()?.n ?? 0) + event.n);
        state.instance.set(instance);
        state.reduced.add(event.n);
        state.mean.add(event);
        if (event.n === 1) state.alarm.set(Date.UTC(9999, 0));
        emit(
          `ordered ${event.n}: ${instance.n} ${state.reduced.get()} ${state.mean.get().toFixed(2)} ${state.alarm.has()}`,
        );
      },
      onTimer() {},
    }),
  ];
  return { events, lines: lines.reduce((a, b) => a.union(b)).output('lines') };
});
