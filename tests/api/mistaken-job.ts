/** Jobs that must be refused when they are built. `never` stands for a program that no type checker has seen. */
import {
  approxDistinct,
  bitmapDistinct,
  calendar,
  count,
  distinct,
  evictors,
  type Flow,
  fold,
  job,
  jsonl,
  type Stream,
  session,
  sliding,
  stdout,
  sum,
  timer,
  tumbling,
  valueState,
} from 'millrace';

type Row = { id: string; start: number; at: number };
const file = jsonl<Row>('rows.jsonl');
const windowed = (rows: Stream<Row>) => rows.keyBy('id').window(tumbling('1m'));
const onRecord = (): undefined => {};
// biome-ignore lint/suspicious/noExplicitAny: it stands for plain JavaScript
export const js = (value: unknown): any => value;
const same = <T>(value: T): T => value;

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
  'a missing id': [
    (rows) => rows.to(stdout() as never, undefined as never),
    /first argument of to is its id.*Call it as to\(id, sink\)/,
  ],
  'a path as a source': [
    (_, flow) => flow.from('b', 'rows.csv' as never),
    /source is 'rows\.csv'\. Give it one such as csv/,
  ],
  'a sink that is not called': [(rows) => rows.to('out', stdout as never), /Give it one such as stdout\(\)/],
  'a sink without a guarantee': [(rows) => rows.to('out', { open() {} } as never), /`guarantee` of exactly-once/],
  'a field name given to map': [(rows) => rows.map('id' as never), /map is 'id'\. Give it a function/],
  'a function as a key': [
    (rows) => rows.keyBy(((row: Row) => row.id) as never),
    /Give a computed one a name: keyBy\(\{ city/,
  ],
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
  'no sink': [(rows) => windowed(rows).aggregate('w', { n: count() }), /no sink.*\.to\('screen', stdout\(\)\)/],
  'an empty id': [(rows) => rows.output(''), /id is empty\. Give it a name/],
  'a source before its id': [(_, flow) => js(flow).from(file, 'b'), /Call it as from\(id, source, options\?\)/],
  'an id given to map': [(rows) => js(rows).map('m', same), /too many arguments\. Call it as map\(fn\)/],
  'a union of three': [(rows) => js(rows).union(rows, rows), /too many arguments\. Call it as union\(other\)/],
  "a sink's options beside it": [(rows) => js(rows).to('out', stdout(), {}), /to\(id, sink\).*step: out/s],
  "a join's function before its options": [
    (rows) => js(rows).keyBy('id').join('j', rows.keyBy('id'), same, { ttl: '1m' }),
    /wrong place\. Call it as join\(id, right, options, fn\).*step: j/s,
  ],
  'map on the flow': [(_, flow) => js(flow).map(same), /flow has no map.*Begin with flow\.from/],
  'forEach on a stream': [(rows) => js(rows).forEach(same), /stream has no forEach.*to\(id, stdout\(\)\)/],
  'an aggregate without keyBy': [(rows) => js(rows).aggregate('t', {}), /come after keyBy or window/],
  'filter after keyBy': [(rows) => js(rows).keyBy('id').filter(same), /has no filter.*before keyBy/],
  'a sink after a window': [(rows) => js(windowed(rows)).to('out', stdout()), /window has no to, only aggregate/],
  'a map after a table': [(rows) => js(rows).keyBy('id').latest('t').map(same), /call changes\(\) first/],
  'a sink after groupBy': [(rows) => js(rows).keyBy('id').latest('t').groupBy('at').to('out'), /only aggregate/],
  'a condition given to count': [() => js(count)(same), /counts every record.*where/],
  'a sum of two fields': [() => js(sum)('a', 'b'), /sum was given too many arguments\. Give it one field/],
  'distinct pairs': [() => js(distinct)('a', 'b'), /joins several into a string/],
  'lateness given to session': [() => js(session)('1m', { lateness: '1m' }), /window\(session\(gap\), options\)/],
  'options given to calendar': [() => js(calendar)('week', 'UTC', {}), /window\(calendar\(unit, zone\), options\)/],
  'a format given to stdout': [() => js(stdout)({ format: 'csv' }), /write CSV with files/],
  'workers given to job': [() => js(job)(import.meta.url, same, { workers: 1 }), /go to start\(job, options\)/],
  "Flink's two durations": [() => js(sliding)('5m', '1m'), /as an object\. Its options are: every, offset/],
  'a slide of a millisecond': [() => sliding('30d', { every: '1ms' }), /more than 1,000,000 windows\. Raise `every`/],
  'options in an array': [() => js(tumbling)('5m', []), /are an array\. Give them as an object/],
  'options that are not awaited': [() => js(tumbling)('5m', Promise.resolve({})), /Await it first/],
  'aggregates in an array': [(rows) => js(windowed(rows)).aggregate('w', [count()]), /Name each one/],
  'a state without a name': [
    (rows) => js(rows).keyBy('id').process('p', { state: timer(), onRecord }),
    /Name each one: \{ last: valueState\(\) \}/,
  ],
  'a broadcast table without a name': [
    (rows) => js(rows).process('p', { broadcast: rows.keyBy('id').latest('t'), onRecord }),
    /Give it a name.*broadcast: \{ rules \}/,
  ],
  "a word as an evictor's flag": [
    (rows) => rows.window(tumbling('1m'), { evict: evictors.count(1, js({ after: 'no' })) }).reduce('w', same),
    /`after` is 'no'\. Give it false or true/,
  ],
  'a trigger that passes for the option early': [
    (rows) =>
      rows
        .window(tumbling('1s'), { trigger: { kind: 'early', onRecord: () => 'fire' } })
        .aggregate('w', { rows: count() }),
    /Give your trigger another `kind`/,
  ],
  'an async builder': [async () => {}, /built synchronously/],
};

export default job(import.meta.url, (flow, { mistake }: { mistake: string }) => {
  if (mistake === 'no source') return undefined;
  return MISTAKES[mistake]?.[0](flow.from('rows', file, { time: 'at' }), flow);
});
