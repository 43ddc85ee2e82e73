/**
 * Every kind of state that has a version. Version `v` stores each number times 10 to the `v`, so a value that is
 * migrated twice, or not at all, gives a wrong total. Each row is a state's name, a key, and a total.
 */
import {
  aggregatingState,
  calendar,
  count,
  countWindow,
  type Emit,
  evictors,
  fold,
  job,
  listState,
  mapState,
  reducingState,
  type Stream,
  session,
  sliding,
  triggers,
  tumbling,
  valueState,
  type Window,
  type WindowOptions,
} from 'millrace';
import { capture, feed } from '../../../harness/feed.js';
import { springs } from '../../../harness/traps.js';

export interface Params {
  version: number;
  migrate?: 'missing' | 'throws';
}

export interface Event {
  key: number;
  at: number;
  /** How many items it adds to the list. */
  items: number;
  /** Only the first events fill the table, and only the last read. */
  turn: 'first' | 'middle' | 'last';
  trap?: string;
}

const WINDOWS: Record<string, [Window<Event>, WindowOptions<Event>?]> = {
  tumbling: [tumbling('1m')],
  sliding: [sliding('2m', { every: '1m' })],
  calendar: [calendar('day', 'Europe/Berlin')],
  session: [session('1m')],
  'session by record': [session<Event>(() => 60_000)],
  'session with lateness': [session('1m'), { lateness: '1m' }],
  'sliding with lateness': [sliding('2m', { every: '1m' }), { lateness: '1m' }],
  early: [tumbling('1m'), { early: '30s' }],
  trigger: [tumbling('1m'), { trigger: triggers.count(4) }],
  evictor: [tumbling('1m'), { evict: evictors.count(10) }],
  count: [countWindow(4)],
  'sliding count': [countWindow(4, { every: 2 })],
};

export default job(import.meta.url, (flow, { root, version, migrate }: Params & { root: string }) => {
  const unit = 10 ** version;
  const versioned = <V>(scale: (old: V, factor: number) => V) => ({
    version,
    ...(version > 0 &&
      migrate !== 'missing' && {
        migrate(old: unknown, from: number): V {
          if (migrate === 'throws') throw new Error('no way forward');
          return scale(old as V, 10 ** (version - from));
        },
      }),
  });
  // A TTL comes or goes in the same restart as a migration.
  const ttlAt = (only: number) => (version === only ? ({ ttl: '1d' } as const) : {});
  const numbers = versioned<number>((old, factor) => old * factor);
  const boxes = versioned<{ n: number }>((old, factor) => ({ n: old.n * factor }));
  // It changes the old value in place, which shows any accumulator that two windows share.
  const total = fold<Event, number[], number>({
    ...versioned<number[]>((old, factor) => old.fill(old[0]! * factor)),
    init: () => [0],
    add: (sum) => sum.fill(sum[0]! + unit),
    merge: (a, b) => [a[0]! + b[0]!],
    result: ([sum]) => sum! / unit,
  });
  const unchanged = fold<Event, number, number>({
    init: () => 0,
    add: (n) => n + 1,
    merge: (a, b) => a + b,
    result: (n) => n,
  });

  const events = flow.from('events', feed<Event>(root), { time: 'at' });
  const table = events
    .filter(({ turn }) => turn === 'first')
    .map(({ key }) => ({ key, n: 4 * unit }))
    .keyBy('key')
    .latest(
      'latest',
      versioned<{ key: number; n: number }>((old, factor) => ({ ...old, n: old.n * factor })),
    );
  const keyed = events.keyBy('key').process('states', {
    state: {
      number: valueState(numbers),
      value: valueState({ ...boxes, ...ttlAt(1) }),
      list: listState({ ...numbers, ...ttlAt(1) }),
      boxes: listState({ ...boxes, ...ttlAt(0) }),
      map: mapState<number, { n: number }>({ ...boxes, ...ttlAt(0) }),
      reducing: reducingState<number>((a, b) => a + b, numbers),
      aggregating: aggregatingState(total),
    },
    broadcast: { table },
    onRecord(event, { state, broadcast }, emit: Emit<unknown[]>) {
      const { key, at, items, turn, trap } = event;
      state.number.set((state.number.get() ?? 0) + unit);
      state.value.set({ n: (state.value.get()?.n ?? 0) + unit });
      for (let i = 0; i < items; i++) {
        state.list.push(unit);
        state.boxes.push({ n: unit });
      }
      state.map.set(at, { n: unit });
      state.reducing.add(unit);
      state.aggregating.add(event);
      if (trap !== undefined && springs(root, trap)) throw new Error('the trap sprang');
      if (turn !== 'last') return;
      const sum = (all: number[]): number => all.reduce((a, b) => a + b, 0);
      const totals = {
        number: state.number.get()!,
        value: state.value.get()!.n,
        list: sum([...state.list.items]) / items,
        boxes: sum([...state.boxes.items].map(({ n }) => n)) / items,
        map: sum([...state.map].map(([, { n }]) => n)),
        reducing: state.reducing.get()!,
        aggregating: state.aggregating.get() * unit,
        latest: broadcast.table.get(key)!.n,
      };
      for (const [name, stored] of Object.entries(totals)) emit([name, key, stored / unit]);
    },
  });
  const perWorker = events.process('workers', {
    state: { seen: listState(boxes) },
    onRecord({ key, turn }, { state }, emit: Emit<unknown[]>) {
      if (key !== 0) return;
      state.seen.push({ n: unit });
      if (turn === 'last') emit(['worker list', key, [...state.seen.items].reduce((sum, { n }) => sum + n, 0) / unit]);
    },
  });
  const windows = Object.entries(WINDOWS).map(([name, [window, options]]) =>
    events
      .keyBy('key')
      .window(window, options)
      .aggregate(name, { total, n: count(), unchanged }, (row) =>
        row.n === 4 && row.unchanged === 4 && (row.final || name.endsWith('count')) ? [[name, row.key, row.total]] : [],
      ),
  );
  capture(
    [perWorker, ...windows].reduce((all: Stream<unknown>, each) => all.union(each), keyed),
    root,
    'out',
  );
});

/** Each gives every key one total, and a sliding window two. */
export const NAMES = [
  ...['number', 'value', 'list', 'boxes', 'map', 'reducing', 'aggregating', 'latest'],
  ...Object.keys(WINDOWS),
  ...['sliding', 'sliding with lateness'],
];
