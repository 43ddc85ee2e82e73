/** Jobs of many shapes over files of events. */
import { join } from 'node:path';
import {
  count,
  csv,
  type Emit,
  type Flow,
  fold,
  job,
  jsonl,
  max,
  mean,
  min,
  type Stream,
  sum,
  tumbling,
  valueState,
} from 'millrace';
import { capture } from '../../../harness/feed.js';
import { chain, type Event } from '../model.js';

interface Parts {
  readonly flow: Flow;
  readonly root: string;
  from(glob: string): Stream<Event>;
  out(stream: Stream<unknown>, name?: string): void;
}

function numbered(events: Stream<Event>, id: string): Stream<Event & { nth: number }> {
  return events.keyBy('key').process(id, {
    state: { seen: valueState<number>() },
    onRecord(event, { state }, emit: Emit<Event & { nth: number }>) {
      state.seen.set((state.seen.get() ?? 0) + 1);
      emit({ ...event, nth: state.seen.get()! });
    },
  });
}

function sums(events: Stream<Event>, id = 'sums') {
  return events
    .keyBy('key')
    .window(tumbling('1m'))
    .aggregate(id, { count: count(), sum: sum('value') });
}

const SHAPES = {
  order({ from, out }) {
    const seen = from('a.csv')
      .keyBy('key')
      .process('seen', {
        state: { last: valueState<number>() },
        onRecord({ id }, { key, time, watermark, state }, emit: Emit<object>) {
          emit({ id, key, time, watermark, previous: state.last.get() ?? null });
          state.last.set(id);
        },
      });
    out(seen);
  },
  aggregates({ flow, from, out }) {
    const windowed = from('a.csv')
      .keyBy('key')
      .window(tumbling('1m', { offset: '-15s' }));
    const columns = { min: min<Event>('value'), max: max<Event>((event) => event.value), mean: mean<Event>('value') };
    const order = fold({
      init: () => 0,
      add: (n, { id }: Event) => chain(n, id),
      merge: chain,
      result: (n) => `#${n}`,
    });
    out(windowed.aggregate('combined', columns), 'built-in');
    out(windowed.aggregate('folded', { ...columns, order }), 'with-fold');
    out(flow.rejects, 'rejects');
  },
  union({ from, out }) {
    out(sums(from('a.csv').union(from('b.csv'))));
  },
  diamond({ from, out }) {
    const events = from('a.csv');
    const positive = numbered(
      events.filter(({ value }) => value > 0),
      'positive',
    );
    const twice = events.flatMap((event) => [event, { ...event, value: 1 }]);
    out(sums(positive.union(twice).union(numbered(events, 'all'))));
    out(
      events.union(events).map(({ id }) => id),
      'ids',
    );
  },
  chained({ from, out }) {
    const minutes = sums(from('a.csv'));
    out(minutes, 'minutes');
    const everyKey = minutes.map((row) => ({ ...row, key: 'all' })).keyBy('key');
    out(everyKey.window(tumbling('5m')).aggregate('fives', { count: sum('count'), sum: sum('sum') }));
  },
  'window after process'({ from, out }) {
    const rekeyed = numbered(from('a.csv'), 'numbered').map((event) => ({
      ...event,
      key: `r${event.id % 7}`,
      value: event.nth,
    }));
    out(sums(rekeyed));
  },
  glob({ flow, from, out }) {
    out(sums(from('*.csv')));
    out(flow.rejects, 'rejects');
  },
  echo({ flow, root, out }) {
    const records = flow.from('records', jsonl<{ key: number }>(join(root, 'a.jsonl')));
    out(records.keyBy('key').process('echo', { onRecord: (record, _, emit) => void emit(record) }));
  },
} satisfies Record<string, (parts: Parts) => void>;

export interface Params {
  shape: keyof typeof SHAPES;
}

export default job(import.meta.url, (flow, { root, shape }: Params & { root: string }) => {
  const columns = { id: 'int', key: 'string', value: 'int', at: 'time:ms' } as const;
  SHAPES[shape]({
    flow,
    root,
    from: (glob) => flow.from(glob, csv(join(root, glob), columns), { time: 'at', disorder: '10s' }),
    out: (stream, name = 'out') => capture(stream, root, name),
  });
});
