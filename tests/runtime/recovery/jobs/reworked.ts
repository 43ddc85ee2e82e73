/** One stateful step, whose field, key type and function's constant come from `params`. */
import {
  aggregatingState,
  count,
  distinct,
  type Emit,
  fold,
  job,
  max,
  type Stream,
  sum,
  top,
  tumbling,
} from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Params {
  has:
    | 'window'
    | 'distinct'
    | 'top'
    | 'table'
    | 'sequence'
    | 'state'
    | 'group'
    | 'group of folds'
    | 'changes of groups'
    | 'spread';
  field?: 'a' | 'b' | 'a function';
  keyType?: 'string' | 'bigint' | 'word';
  factor?: number;
}

export type Row = { id: number; a: number; b: number; at: number };

export default job(import.meta.url, (flow, params: Params & { root: string }) => {
  const { root, has, field = 'a', keyType, factor = 1 } = params;
  const asKey = { number: Number, string: String, bigint: BigInt, word: (id: number) => `user ${id}` }[
    keyType ?? 'number'
  ];
  const all = flow.from('rows', feed<Row>(root), { time: 'at' });
  const keyed = all.map((row) => ({ ...row, key: asKey(row.id), all: true }));
  const rows = keyed.keyBy('key');
  const of = field === 'a function' ? (row: Row) => row.b : field;
  const scaled = fold({
    init: () => 0,
    add: (total, { a }: Row) => total + a * factor,
    retract: (total, { a }) => total - a * factor,
    merge: (x, y) => x + y,
    result: (total) => total,
  });
  const plain = fold({
    init: () => 0,
    add: (total, { a }: Row) => total + a,
    merge: (x, y) => x + y,
    result: (total) => total * factor,
  });
  const steps: Record<Params['has'], () => Stream<unknown>> = {
    window: () => rows.window(tumbling('1h')).aggregate('step', { n: count(), value: sum(of) }, (row) => [row.value]),
    distinct: () => rows.window(tumbling('1h')).aggregate('step', { value: distinct(of) }),
    top: () => rows.window(tumbling('1h')).aggregate('step', { value: top(2, of) }),
    table: () => rows.aggregate('step', { value: max(of) }).changes(),
    sequence: () => rows.latest('step', { sequence: of }).changes(),
    state: () =>
      rows.process('step', {
        state: { value: aggregatingState(sum<Row>(of)) },
        onRecord(row, { state }, emit: Emit<unknown>) {
          state.value.add(row);
          emit(state.value.get());
        },
      }),
    group: () => {
      const groups = rows.latest('rows by key').groupBy('all');
      const sums = groups.aggregate('step', { total: sum(({ a }) => a * factor), high: max(({ a }) => a * factor) });
      return sums
        .changes()
        .union(groups.aggregate('folds', { total: scaled }).changes() as never)
        .map(({ after }) => after);
    },
    'changes of groups': () => {
      const rowsBySize = keyed
        .map((row) => ({ ...row, isLarge: row.a > 5 }))
        .keyBy('key')
        .latest('rows by key', {
          order: 'arrival',
          ...(factor < 0 && {
            version: 1,
            migrate: (row) => ({ ...(row as Row & { key: number; all: boolean }), isLarge: false }),
          }),
        });
      return rowsBySize
        .groupBy('isLarge')
        .aggregate('step', { n: count(), total: sum(({ a }) => a * Math.abs(factor)) })
        .changes();
    },
    spread: () => {
      const squares = fold({
        init: () => ({ n: 0, sum: 0, squares: 0 }),
        add: (all, { a }: Row) => ({
          n: all.n + 1,
          sum: all.sum + a * factor,
          squares: all.squares + (a * factor) ** 2,
        }),
        retract: (all, { a }) => ({
          n: all.n - 1,
          sum: all.sum - a * factor,
          squares: all.squares - (a * factor) ** 2,
        }),
        merge: (x) => x,
        result: ({ n, sum, squares }) => squares / n - (sum / n) ** 2,
      });
      return rows
        .latest('rows by key')
        .groupBy('all')
        .aggregate('step', { variance: squares })
        .changes()
        .map(({ after }) => after?.variance);
    },
    'group of folds': () =>
      keyed
        .keyBy('key', 'all')
        .aggregate('totals', { total: plain })
        .groupBy('all')
        .aggregate('step', { total: sum('total') })
        .changes()
        .map(({ after }) => after),
  };
  capture(steps[has](), root, 'out');
});
