/** One branch for each place where a callback can throw. A record goes down the branch that it names. */
import {
  aggregatingState,
  count,
  type Emit,
  fold,
  job,
  type Stream,
  session,
  sum,
  tumbling,
  valueState,
} from 'millrace';
import { capture, feed } from '../../../harness/feed.js';
import { springs } from '../../../harness/traps.js';

export interface Event {
  place: string;
  key: number;
  at: number;
  amount: number;
  /** Without `'always'`, the name of a trap. */
  throws?: string;
}

type Branch = (events: Stream<Event>, id: string, check: (event: Event) => number) => Stream<number>;

const running =
  (when: 'first' | 'after a change' | 'after emitting'): Branch =>
  (events, id, check) =>
    events.keyBy('key').process(id, {
      state: { total: valueState<number>() },
      onRecord(event, { state }, emit: Emit<number>) {
        const total = (state.total.get() ?? 0) + event.amount;
        if (when === 'first') check(event);
        if (when !== 'after a change') emit(total);
        if (when === 'after emitting') check(event);
        state.total.set(total);
        if (when !== 'after a change') return;
        check(event);
        emit(total);
      },
    });

const folded = (check: (event: Event) => number) =>
  fold<Event, number[], number>({
    init: () => [0],
    add(total, event) {
      total[0]! += event.amount;
      check(event);
      return total;
    },
    merge: (a, b) => [a[0]! + b[0]!],
    result: ([total]) => total!,
  });

const MINUTE = tumbling('1m');

export const BRANCHES = {
  map: (events, _, check) => events.map(check),
  filter: (events, _, check) => events.filter((event) => check(event) > 0).map(({ amount }) => amount),
  flatMap: (events, _, check) =>
    events.flatMap(function* (event) {
      yield event.amount;
      check(event);
    }),
  'onRecord at once': running('first'),
  'onRecord after a change': running('after a change'),
  'onRecord after emitting': running('after emitting'),
  'onRecord without a key': (events, id, check) =>
    events.process(id, {
      onRecord(event, _, emit: Emit<number>) {
        emit(event.amount);
        check(event);
      },
    }),
  'onRecord in event order': (events, id, check) =>
    events.keyBy('key').process(id, {
      order: 'event',
      onRecord(event, _, emit: Emit<number>) {
        emit(event.amount);
        check(event);
      },
    }),
  'onRecord and its aggregatingState': (events, id, check) =>
    events.keyBy('key').process(id, {
      state: { total: aggregatingState(folded(check)) },
      onRecord(event, { state }, emit: Emit<number>) {
        state.total.add(event);
        emit(state.total.get());
      },
    }),
  fold: (events, id, check) =>
    events
      .keyBy('key')
      .window(MINUTE)
      .aggregate(id, { n: count(), total: folded(check) }, ({ n, total }) => [n, total]),
  sum: (events, id, check) =>
    events
      .keyBy('key')
      .window(MINUTE)
      .aggregate(id, { n: count(), total: sum(check) }, ({ n, total }) => [n, total]),
  'sum in a session': (events, id, check) =>
    events
      .keyBy('key')
      .window(session('1m'))
      .aggregate(id, { n: count(), total: sum(check) }, ({ n, total }) => [n, total]),
  join: (events, id, check) =>
    events
      .filter(({ amount }) => amount === 1)
      .keyBy('key')
      .join(id, events.filter(({ amount }) => amount > 1).keyBy('key'), { ttl: '1m' }, (_, right) => check(right)),
} satisfies Record<string, Branch>;

/** With `only`, the job has just that branch, which makes each restart much cheaper. */
export default job(import.meta.url, (flow, { root, only }: { root: string; only?: string }) => {
  const check = ({ throws, amount }: Event): number => {
    if (throws !== undefined && (throws === 'always' || springs(root, throws))) throw new Error('a bad record');
    return amount;
  };
  const events = flow.from('events', feed<Event>(root), { time: 'at' });
  const out = Object.entries<Branch>(BRANCHES)
    .filter(([name]) => only === undefined || name === only)
    .map(([name, branch]) =>
      branch(
        events.filter(({ place }) => place === name),
        name,
        check,
      ).map((n) => [name, n]),
    )
    .reduce((all, each) => all.union(each));
  capture(out, root, 'out');
  capture(flow.rejects, root, 'rejects');
  return { events, out, rejects: flow.rejects };
});
