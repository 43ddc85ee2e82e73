/** Jobs that must be refused when they are built. `never` stands for a program that no type checker has seen. */
import {
  approxDistinct,
  bitmapDistinct,
  count,
  distinct,
  type Flow,
  fold,
  job,
  jsonl,
  type Stream,
  session,
  stdout,
  sum,
  tumbling,
  valueState,
} from 'millrace';

type Row = { id: string; start: number; at: number };
const file = jsonl<Row>('rows.jsonl');
const windowed = (rows: Stream<Row>) => rows.keyBy('id').window(tumbling('1m'));
const onRecord = (): undefined => {};

export const MISTAKES: Record<string, [build: (rows: Stream<Row>, flow: Flow) => unknown, message: RegExp]> = {
  'a negative window': [() => tumbling('-5m'), /size is '-5m'\. It must be above 0/],
  'an empty window': [() => tumbling('0s'), /size is '0s'\. It must be above 0/],
  'a duration with an exponent': [() => tumbling('1e3s'), /'1e3s'\. Write a number and one of ms, s, m, h, d/],
  'a bare number as a duration': [() => tumbling(5000 as never), /is 5000\. Write a number and one of/],
  'a part of a millisecond': [() => tumbling('0.5ms'), /whole number of milliseconds/],
  'negative disorder': [
    (_, flow) => flow.from('b', file, { time: 'at', disorder: '-1s' }),
    /`disorder` is '-1s'\. It must be 0 or more.*step: b/s,
  ],
  'disorder without time': [(_, flow) => flow.from('b', file, { disorder: '1s' }), /need `time`/],
  'a misspelt option': [
    (_, flow) => flow.from('b', file, { time: 'at', disoder: '1s' } as never),
    /no option 'disoder'\. Its options are: time, disorder/,
  ],
  'a repeated id': [(rows) => rows.to('rows', stdout()), /Two steps have this id.*step: rows/s],
  'a missing id': [(rows) => rows.to(stdout() as never, undefined as never), /first argument is its id/],
  'a path as a source': [
    (_, flow) => flow.from('b', 'rows.csv' as never),
    /source is 'rows\.csv'\. Give it one such as csv/,
  ],
  'a sink that is not called': [(rows) => rows.to('out', stdout as never), /Give it one such as stdout\(\)/],
  'a sink without a guarantee': [(rows) => rows.to('out', { open() {} } as never), /`guarantee` of exactly-once/],
  'a field name given to map': [(rows) => rows.map('id' as never), /map is 'id'\. Give it a function/],
  'a function as a key': [(rows) => rows.keyBy(((row: Row) => row.id) as never), /add it with map/],
  'no key field': [(rows) => rows.keyBy(), /Name one or more fields/],
  'a union with a keyed stream': [(rows) => rows.union(rows.keyBy('id') as never), /before any keyBy/],
  'an aggregate named start': [(rows) => windowed(rows).aggregate('w', { start: count() }), /two fields named 'start'/],
  'an aggregate named like its key': [
    (rows) => windowed(rows).aggregate('w', { id: count() }),
    /two fields named 'id'/,
  ],
  'a key named start': [
    (rows) => rows.keyBy('start').window(tumbling('1m')).aggregate('w', { n: count() }),
    /two fields named 'start'/,
  ],
  'an aggregate without a name': [(rows) => windowed(rows).aggregate('w', count() as never), /Name each one/],
  'an aggregate that is not called': [
    (rows) => windowed(rows).aggregate('w', { n: count as never }),
    /aggregate 'n' .* such as count\(\)/,
  ],
  'a sum of nothing': [() => sum(undefined as never), /sum is undefined\. Give it a field's name/],
  'a fold without merge': [() => fold({ init() {}, add() {}, result() {} } as never), /fold's merge is undefined/],
  'a window without event time': [
    (rows, flow) => windowed(rows.union(flow.from('untimed', file))).aggregate('w', { n: count() }),
    /needs event time, and 'untimed' has none.*\{ time: 'at' \}/,
  ],
  'a state that is not called': [
    (rows) => rows.keyBy('id').process('p', { state: { v: valueState as never }, onRecord }),
    /state 'v' .* Give it one such as valueState\(\)/,
  ],
  'a process without onRecord': [(rows) => rows.keyBy('id').process('p', {} as never), /onRecord is undefined/],
  'a lookup by more fields than the table has': [
    (rows) => rows.keyBy('id', 'at').lookup('l', rows.keyBy('id').latest('t') as never, onRecord),
    /key \[ 'id', 'at' \] does not fit the table 't', whose key is \[ 'id' \].*step: l/s,
  ],
  'a lookup by a later field of the key': [
    (rows) => rows.keyBy('at').lookup('l', rows.keyBy('id', 'at').latest('t') as never, onRecord),
    /does not fit the table 't'.*'at' is in another place/,
  ],
  'a lookup by less than the table is spread by': [
    (rows) => rows.keyBy('id').lookup('l', rows.keyBy('id', 'at').latest('t', { spreadBy: 2 }) as never, onRecord),
    /spread by the first 2 fields.*lower `spreadBy`/,
  ],
  'a lookup in a stream': [(rows) => rows.keyBy('id').lookup('l', rows as never, onRecord), /Give it one of this job/],
  'a spread beyond the key': [(rows) => rows.keyBy('id').patch('t', { spreadBy: 2 }), /`spreadBy` is 2.*at most 1/],
  'a table with a TTL and no time': [
    (_, flow) => flow.from('untimed', file).keyBy('id').latest('t', { ttl: '1d' }),
    /`ttl` needs event time.*`clock: 'wall'`/,
  ],
  'an option of another kind of table': [
    (rows) => rows.keyBy('id').patch('t', { sequence: 'at' } as never),
    /patch has no option 'sequence'/,
  ],
  "a table's aggregate named like its key": [
    (rows) => rows.keyBy('id').aggregate('t', { id: distinct('at') }),
    /two fields named 'id'/,
  ],
  'the changes of a table keyed by at': [(rows) => rows.keyBy('at').latest('t').changes(), /two fields named 'at'/],
  'a group without fields': [(rows) => rows.keyBy('id').latest('t').groupBy(), /groupBy was given \[\]/],
  'first in a session': [(rows) => rows.keyBy('id').window(session('1m')).first('f'), /needs a tumbling, sliding or/],
  'first with early': [
    (rows) => rows.keyBy('id').window(tumbling('1m'), { early: '1s' }).first('f'),
    /takes no `early`/,
  ],
  'a Bloom filter without a size': [
    (rows) => windowed(rows).first('f', { bloom: { error: 0.01 } as never }),
    /`expected` is undefined.*step: f/s,
  ],
  'an error in per cent': [() => approxDistinct<Row>('id', { error: 1 }), /`error`.* is 1\b/],
  'a bitmap of 16 bits': [() => bitmapDistinct<Row>('at', { bits: 16 as never }), /`bits` is 16\. Give it 32 or 64/],
  'an async builder': [async () => {}, /built synchronously/],
};

export default job(import.meta.url, (flow, { mistake }: { mistake: string }) => {
  if (mistake === 'no source') return undefined;
  return MISTAKES[mistake]?.[0](flow.from('rows', file, { time: 'at' }), flow);
});
