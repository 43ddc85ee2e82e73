/** Compiled, never run. */
import {
  count,
  csv,
  type Emit,
  job,
  jsonl,
  type Sink,
  session,
  start,
  sum,
  timer,
  top,
  tumbling,
  valueState,
} from 'millrace';
import { simulate } from 'millrace/testing';

type Row = { id: string; n: number; maybe?: string; nil: string | null; at: number; tags: string[] };
declare const numbers: Sink<number>;

const plain = job('x', (flow) => {
  const rows = flow.from('rows', jsonl<Row>('f'), { time: 'at' });
  const keyed = rows.keyBy('id');
  // @ts-expect-error misspelt duration
  tumbling('5min');
  // @ts-expect-error bare number as a duration
  tumbling(5000);
  // @ts-expect-error bare duration as a window
  keyed.window('1m');
  // @ts-expect-error time field is no time
  flow.from('u', jsonl<{ isNew: boolean }>('f'), { time: 'isNew' });
  // @ts-expect-error unknown column type
  csv('f', { n: 'integer' });
  // @ts-expect-error optional key
  rows.keyBy('maybe');
  // @ts-expect-error nullable key
  rows.keyBy('nil');
  // @ts-expect-error key that is not a scalar
  rows.keyBy('tags');
  // @ts-expect-error sum of a string
  keyed.window(tumbling('1m')).aggregate('a', { t: sum('id') });
  // @ts-expect-error async callback on the synchronous path
  keyed.process('z', { async onRecord() {} });
  // @ts-expect-error async predicate
  rows.filter(async () => true);
  // @ts-expect-error sink of another type
  rows.to('out', numbers);
  keyed.process('y', {
    state: { v: valueState<{ n: number }>() },
    onRecord(_row, { state }, emit: Emit<string>) {
      // @ts-expect-error undeclared state
      state.w.get();
      // @ts-expect-error state of another type
      state.v.set('a');
      // @ts-expect-error result of another type
      emit(1);
    },
  });
  keyed.process('x', {
    state: { due: timer<string>() },
    broadcast: { table: rows.keyBy('id', 'n').latest('t') },
    onRecord(_row, { state, broadcast }) {
      // @ts-expect-error tag of another type
      state.due.set(0, 1);
      // @ts-expect-error number key against a table that starts with a string
      broadcast.table.get(1, 1);
      // @ts-expect-error part of a key
      broadcast.table.get('a');
      // @ts-expect-error shared row changed in place
      broadcast.table.rows[0]!.n = 1;
    },
    // @ts-expect-error async timer callback
    async onTimer() {},
  });
  // @ts-expect-error keyed state without a key
  rows.process('w', { state: { v: valueState<number>() }, onRecord() {} });
  // @ts-expect-error top by a string
  keyed.window(tumbling('1m')).aggregate('b', { best: top(3, 'id') });
  // @ts-expect-error gap of another record
  keyed.window(session((other: { gapMs: number }) => other.gapMs));
  // @ts-expect-error right side without a key
  keyed.join('j', rows, { ttl: '1m' }, () => 0);
  // @ts-expect-error missing partner not handled
  keyed.leftJoin('l', keyed, { ttl: '1m' }, (_left, right) => right.n);
  // These compile, and are refused when the job is built.
  tumbling('-5m');
  tumbling('1e3s');
  keyed.window(tumbling('1m')).aggregate('clash', { start: count() });
  return { rows, ids: rows.map((row) => row.id), table: keyed.latest('latest') };
});

const { ports } = simulate(plain, { now: 0 });
// @ts-expect-error wrong record pushed
ports.rows.push({ id: 1, at: 0 });
// @ts-expect-error push into a stream that is no source
ports.ids.push('a');
// @ts-expect-error key of another type
ports.table.get({ id: 1 });

const withParams = job('x', (_flow, _params: { days: number }) => {});
await start(plain);
await start(withParams, { params: { days: 1 } });
// @ts-expect-error params are required
await start(withParams, { dir: 'd' });
// @ts-expect-error params of another type
await start(withParams, { params: { days: '1' } });
// @ts-expect-error params are required in a simulation too
simulate(withParams, { now: 0 });
// @ts-expect-error size without a unit
await start(plain, { memory: '512' });
