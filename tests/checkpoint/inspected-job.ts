/** Holds every kind of state. It reads the first `events` of its input, and then waits. */
import { once } from 'node:events';
import {
  aggregatingState,
  approxDistinct,
  bitmapDistinct,
  calendar,
  count,
  countWindow,
  distinct,
  fold,
  job,
  listState,
  mapState,
  max,
  mean,
  min,
  reducingState,
  registerCodec,
  type Source,
  type Stream,
  session,
  sliding,
  sum,
  timer,
  triggers,
  tumbling,
  valueState,
} from 'millrace';

export type Event = { user: string; item: number; at: number; n: number };

/** After the last, the watermark is 8999. */
export const EVENTS: Event[] = [
  { user: 'ada', item: 1, at: 1000, n: 1 },
  { user: 'ada', item: 2, at: 2000, n: 2 },
  { user: 'bob', item: 1, at: 3000, n: 4 },
  { user: 'ada', item: 1, at: 11_000, n: 8 },
  { user: 'ada', item: 3, at: 14_000, n: 16 },
];

export const KEYS = [...Array.from({ length: 1000 }, (_, n) => n), '7', 7n, 1.5, true, '日本'];

class Money {
  constructor(readonly cents: number) {}
}
registerCodec('money', Money, { encode: ({ cents }) => Uint8Array.of(cents), decode: ([cents]) => new Money(cents!) });

function waiting<T>(records: T[]): Source<T, number> {
  return {
    splits: () => ['only'],
    async *read(_split, from, { signal }) {
      yield { records: records.slice(from ?? 0), position: records.length, pending: 0 };
      if (!signal.aborted) await once(signal, 'abort');
    },
  };
}

export default job(import.meta.url, (flow, { events }: { events: number }) => {
  const all = flow.from('events', waiting(EVENTS.slice(0, events)), { time: 'at', disorder: '5s' });
  const users = all.keyBy('user');
  const items = all.keyBy('user', 'item');
  const total = sum<Event>('n');
  const add = (a: Event, b: Event): Event => ({ ...b, n: a.n + b.n });
  const highest = fold({
    init: () => ({ n: 0 }),
    add: (a, { n }: Event) => ({ n: Math.max(a.n, n) }),
    merge: (a, b) => (a.n > b.n ? a : b),
    result: ({ n }) => n,
  });
  const different = distinct<Event>('item');
  const mixed = {
    mean: mean<Event>('n'),
    highest,
    'a "b", {c}': different,
    bits: bitmapDistinct<Event>('item'),
    about: approxDistinct<Event>('item'),
    total,
  };
  const latest = items.latest('latest', { sequence: 'at', deleteIf: ({ n }) => n === 8, ttl: '1m' });
  const none = (): never[] => [];

  const streams: Stream<unknown>[] = [
    users.process('process', {
      state: {
        value: valueState<unknown>({ ttl: '1m' }),
        gone: valueState<number>(),
        list: listState<number>({ ttl: '1m', refreshOn: 'read' }),
        map: mapState<number, string>({ ttl: '1m' }),
        reduced: reducingState<number>((a, b) => a + b),
        mean: aggregatingState(mean<Event>('n')),
        items: aggregatingState(different),
        due: timer<string>(),
      },
      onRecord(event, { state }) {
        const { user, item, at, n } = event;
        state.value.set(user === 'bob' ? [new Money(n), 5n, new Set([NaN]), new Date(0), { $map: 1 }] : n);
        if (n < 8) state.gone.set(n);
        else state.gone.clear();
        state.list.push(n);
        if (n === 16) Array.from(state.list.items);
        state.map.set(item, `n ${n}`);
        if (n === 16) state.map.delete(2);
        state.reduced.add(n);
        state.mean.add(event);
        state.items.add(event);
        state.due.set(at + 60_000, 'remind');
      },
      onTimer() {},
    }),
    users.process('large', {
      state: { list: listState<number>(), text: valueState<string>() },
      onRecord({ n }, { state }) {
        if (n === 1) for (let i = 0; i < 200; i++) state.list.push(i);
        state.text.set('x'.repeat(n === 4 ? 2 ** 21 : 5000));
      },
    }),
    flow
      .from('keys', waiting(KEYS.map((id) => ({ id }))))
      .keyBy('id')
      .process('keys seen', { state: { seen: valueState<number>() }, onRecord: (_, { state }) => state.seen.set(1) }),
    all.process('operator', {
      state: { held: listState<number>() },
      onRecord: ({ n }, { state }) => state.held.push(n),
    }),
    users.process('ordered', { order: 'event', onRecord() {} }),
    users.window(tumbling('5s')).aggregate('tumbling', mixed),
    users.window(tumbling('5s')).aggregate('spread', { total, different }),
    all.window(tumbling('5s')).aggregate('keyless', { total, different }),
    users.window(sliding('10s', { every: '5s' })).aggregate('sliding', { total }),
    users.window(sliding('10s', { every: '5s' })).aggregate('sliding spread', { different, ns: distinct('n') }),
    users.window(calendar('month', 'Europe/Berlin')).aggregate('calendar', { total }),
    users.window(session('2s')).aggregate('session', { total }),
    users.window(session('2s')).process('session records', none),
    users.window(session('2s')).reduce('session reduce', add),
    users.window(tumbling('5s'), { trigger: triggers.count(5) }).aggregate('triggered', { total, highest }),
    users.coGroup('coGroup', all.filter(({ n }) => n === 16).keyBy('user'), tumbling('5s'), none),
    users.window(countWindow(3)).aggregate('count', { total }),
    users.window(countWindow(3, { every: 1 })).aggregate('sliding count', { total }),
    users.window(tumbling('5s')).first('first'),
    users.window(tumbling('5s')).first('bloom', { bloom: { expected: 100, error: 0.01 } }),
    users.leftJoin('join', all.filter(({ n }) => n === 2).keyBy('user'), { ttl: '10s' }, none),
    users.lookup('lookup', latest, none, { order: 'event' }),
  ];
  streams.reduce((a, b) => a.union(b)).to('out', { guarantee: 'at-least-once', open: () => ({ write() {} }) });

  return {
    patch: items.patch('patch', { spreadBy: 2 }),
    aggregate: users.aggregate('aggregate', mixed, { ttl: '1m' }),
    groups: latest.groupBy('user').aggregate('groups', { rows: count(), low: min('n'), high: max('n'), different }),
  };
});
