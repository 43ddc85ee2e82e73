/** Callbacks that change objects in place, each with the results that a JavaScript programmer expects. */
import {
  type Flow,
  fold,
  job,
  listState,
  mapState,
  reducingState,
  type Stream,
  session,
  sliding,
  type Trigger,
  top,
  tumbling,
  valueState,
} from 'millrace';
import { capture, feed } from '../../harness/feed.js';

type Row = { k: string; n: number; at: number };
type Case = { build(rows: Stream<Row>, flow: Flow): Stream<unknown>; results: unknown[] };

export const ROWS: Row[] = [1, 2, 4].map((n) => ({ k: 'a', n, at: 10 + n }));

const overlapping = sliding('200ms', { every: '100ms' });
const counting = (id: string, padding: string) => (rows: Stream<Row>) =>
  rows
    .keyBy('k')
    .process(id, {
      state: { total: valueState<{ n: number; padding: string }>() },
      onRecord(_, { state }, emit) {
        const total = state.total.get() ?? { n: 0, padding };
        total.n++;
        state.total.set(total);
        emit(total);
      },
    })
    .map((total) => Object.assign(total, { n: total.n * 10 }))
    .map(({ n }) => n);

/** Fires at each record, as long as the first one that it kept is unchanged. */
const keepingFirst: Trigger<Row, Row> = {
  kind: 'keeps the first',
  onRecord(row, window) {
    window.state ??= row;
    return window.state.n === 1 ? 'fire' : undefined;
  },
  onMerge(states, window) {
    window.state = states[0];
  },
};

export const CASES: Record<string, Case> = {
  'get, change, set and emit': { build: counting('small', ''), results: [10, 20, 30] },
  'the same with a large value': { build: counting('large', 'x'.repeat(5000)), results: [10, 20, 30] },
  'one object that is emitted again and again': {
    build: (rows) =>
      rows.keyBy('k').process('reusing', {
        onRecord({ n }, _, emit) {
          const result = { list: [n] };
          emit(result);
          result.list.push(0);
          emit(result);
        },
      }),
    results: [1, 2, 4].flatMap((n) => [{ list: [n] }, { list: [n, 0] }]),
  },
  'a change after set, or without it': {
    build: (rows) =>
      rows.keyBy('k').process('stored', {
        state: {
          value: valueState<Row>(),
          large: valueState<{ n: number[] }>(),
          list: listState<Row>(),
          map: mapState<string, Row>(),
        },
        onRecord(row, { state }, emit) {
          const large = { n: Array.from({ length: 1000 }, () => row.n) };
          state.value.set(row);
          state.large.set(large);
          state.list.push(row);
          state.map.set('last', row);
          large.n[0] = 0;
          for (const each of [
            row,
            state.value.get()!,
            ...state.list.items,
            state.map.get('last')!,
            [...state.map][0]![1],
          ])
            each.n = 0;
          emit([
            state.value.get()!.n,
            state.large.get()!.n[0],
            [...state.list.items].at(-1)!.n,
            state.map.get('last')!.n,
          ]);
        },
      }),
    results: [1, 2, 4].map((n) => [n, n, n, n]),
  },
  'a reduce that changes its arguments': {
    build: (rows) =>
      rows
        .keyBy('k')
        .window(overlapping)
        .reduce('reduce', (a, b) => {
          a.n += b.n;
          b.n = 100;
          return a;
        })
        .map(({ n }) => n),
    results: [7, 7],
  },
  'a fold that changes its record, and takes over what it merges': {
    build: (rows) =>
      rows
        .keyBy('k')
        .window(overlapping)
        .aggregate('fold', {
          all: fold({
            init: () => ({ n: 0, padding: 'x'.repeat(1000) }),
            add: (all, row: Row) => Object.assign(all, { n: all.n + row.n++ }),
            merge: (a, b) => Object.assign(b, { n: a.n + b.n }),
            result: (all) => all.n--,
          }),
          best: top(1, 'n'),
        })
        .map(({ all, best }) => [all, best[0]!.n++]),
    results: [
      [7, 4],
      [7, 4],
    ],
  },
  "a window's function that changes its records": {
    build: (rows) =>
      rows
        .keyBy('k')
        .window(overlapping)
        .process('records', (records) => [[...records].map((row) => row.n++), [...records].map(({ n }) => n)]),
    results: Array.from({ length: 4 }, () => [1, 2, 4]),
  },
  'a map that changes a record which other branches read': {
    build(rows) {
      const own = rows.map((row) => ({ ...row, inner: { n: row.n } }));
      const [doubled, tripled] = [2, 3].map((factor) =>
        own.map(({ inner }) => Object.assign(inner, { n: inner.n * factor }).n),
      );
      return doubled!.union(tripled!).union(own.map(({ inner }) => inner.n));
    },
    results: [1, 2, 4].flatMap((n) => [n, n * 2, n * 3]),
  },
  'a join that changes both records': {
    build: (rows) =>
      rows.keyBy('k').intervalJoin('join', rows.keyBy('k'), { from: '-1s', to: '1s' }, (a, b) => a.n++ * 10 + b.n++),
    results: [1, 2, 4].flatMap((a) => [1, 2, 4].map((b) => a * 10 + b)),
  },
  "a change to a table's row": {
    build: (rows) =>
      rows
        .keyBy('k')
        .latest('latest')
        .changes()
        .map(({ before, after }) => [before?.n ?? 0, after!.n++]),
    results: [
      [0, 1],
      [1, 2],
      [2, 4],
    ],
  },
  'a mapAsync that changes its record': {
    build: (rows) => rows.mapAsync('async', async (row) => ++row.n, { concurrency: 2, timeout: '1m' }),
    results: [2, 3, 5],
  },
  'a map that changes what a flatMap gives twice': {
    build: (rows) => rows.flatMap((row) => [row, row]).map((row) => ++row.n),
    results: [2, 2, 3, 3, 5, 5],
  },
  "a map that changes what a window's function goes on using": {
    build: (rows) =>
      rows
        .keyBy('k')
        .window(tumbling('1s'))
        .process('running', function* (records) {
          const total = { n: 0 };
          for (const { n } of records) yield Object.assign(total, { n: total.n + n });
        })
        .map((total) => Object.assign(total, { n: total.n * 10 }).n),
    results: [10, 30, 70],
  },
  'a map that changes what a mapAsync has cached': {
    build(rows) {
      const cached = { n: 0 };
      return rows.mapAsync('cached', async () => cached, { concurrency: 2, timeout: '1m' }).map((found) => ++found.n);
    },
    results: [1, 1, 1],
  },
  'a change to what a large reducing state was given, or gave': {
    build: (rows) =>
      rows.keyBy('k').process('reducing', {
        state: {
          all: reducingState<{ rows: Row[]; padding: string }>((a, b) =>
            Object.assign(a, { rows: a.rows.concat(b.rows) }),
          ),
        },
        onRecord(row, { state }, emit) {
          state.all.add({ rows: [row], padding: 'x'.repeat(1000) });
          row.n = 0;
          emit(state.all.get()!.rows.map((each) => each.n++));
        },
      }),
    results: [[1], [1, 2], [1, 2, 4]],
  },
  'a reduce that changes the record which a trigger keeps': {
    build: (rows) =>
      rows
        .keyBy('k')
        .window(session('1s'), { trigger: keepingFirst })
        .reduce('triggered', (a, b) => Object.assign(a, { n: a.n + b.n }))
        .map(({ n }) => n),
    results: [1, 3, 7],
  },
};

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const rows = flow.from('rows', feed<Row>(root), { time: 'at' });
  const results = Object.entries(CASES).map(([name, { build }]) => build(rows, flow).map((result) => [name, result]));
  capture(
    results.reduce((all, more) => all.union(more)),
    root,
    'out',
  );
});
