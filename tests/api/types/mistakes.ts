/** Compiled, never run. */
import { csv, type Emit, job, jsonl, type Sink, start, sum, tumbling, valueState } from 'millrace';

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
  // @ts-expect-error time field is not a number
  flow.from('u', jsonl<Row>('f'), { time: 'id' });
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
      // @ts-expect-error stored value changed in place
      state.v.get()!.n = 1;
      // @ts-expect-error result of another type
      emit(1);
    },
  });
});

const withParams = job('x', (_flow, _params: { days: number }) => {});
await start(plain);
await start(withParams, { params: { days: 1 } });
// @ts-expect-error params are required
await start(withParams, { dir: 'd' });
// @ts-expect-error params of another type
await start(withParams, { params: { days: '1' } });
// @ts-expect-error size without a unit
await start(plain, { memory: '512' });
