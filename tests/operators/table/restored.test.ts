/** Each kind of table, and groups of a table's rows, restored after every input. */
import { count, distinct, max, type Stream, sum } from '../../../src/index.js';
import { clock, END, record, testOperator, watermark } from '../../harness/operator.js';

function described<Row>(
  changes: Stream<{ key: string; before: Row | undefined; after: Row | undefined }>,
  textOf: (row: Row) => unknown,
): Stream<string> {
  const shown = (row: Row | undefined): unknown => (row === undefined ? 'none' : textOf(row));
  return changes.map(({ key, before, after }) => `${key}: ${shown(before)} to ${shown(after)}`);
}

const valueIn = ({ value }: { value: number }): number => value;
const isNegative = ({ value }: { value: number }): boolean => value < 0;

testOperator([
  {
    name: 'latest',
    build: (items) => described(items.keyBy('key').latest('table', { deleteIf: isNegative }).changes(), valueIn),
    script: [
      [record('a', 5, 1), 'a: none to 1'],
      [record('b', 5, 2), 'b: none to 2'],
      [record('a', 1, 3), 'a: 1 to 3'],
      [record('a', 6, -1), 'a: 3 to none'],
      [record('a', 7, 4), 'a: none to 4'],
      [END],
    ],
  },
  {
    name: 'latest by sequence, where a deletion holds against older records',
    build: (items) =>
      described(items.keyBy('key').latest('table', { sequence: 'at', deleteIf: isNegative }).changes(), valueIn),
    script: [
      [record('a', 5, 1), 'a: none to 1'],
      [record('a', 4, 2)],
      [record('a', 8, -1), 'a: 1 to none'],
      [record('a', 7, 3)],
      [record('a', 9, 4), 'a: none to 4'],
      [END],
    ],
  },
  {
    name: 'latest in event order',
    build: (items) => described(items.keyBy('key').latest('table', { order: 'event' }).changes(), valueIn),
    script: [
      [record('a', 5, 1)],
      [record('a', 2, 2)],
      [record('a', 9, 3)],
      [watermark(5), 'a: none to 2', 'a: 2 to 1'],
      [END, 'a: 1 to 3'],
    ],
  },
  {
    name: 'a TTL in event time',
    build: (items) => described(items.keyBy('key').latest('table', { ttl: '10ms' }).changes(), valueIn),
    script: [
      [record('a', 0, 1), 'a: none to 1'],
      [record('b', 0, 2), 'b: none to 2'],
      [record('a', 5, 3), 'a: 1 to 3'],
      [watermark(10), 'b: 2 to none'],
      [watermark(15), 'a: 3 to none'],
      [END],
    ],
  },
  {
    name: 'a TTL on the wall clock',
    build: (items) => described(items.keyBy('key').latest('table', { ttl: '10ms', clock: 'wall' }).changes(), valueIn),
    script: [
      [record('a', 0, 1), 'a: none to 1'],
      [clock(5)],
      [record('a', 0, 2), 'a: 1 to 2'],
      [clock(14)],
      [clock(15), 'a: 2 to none'],
      [END],
    ],
  },
  {
    name: 'patch',
    build(items) {
      const patches = items.map(({ key, value }) => ({
        key,
        odd: value % 2 === 1 ? value : undefined,
        even: value % 2 === 0 ? value : undefined,
      }));
      return described(
        patches.keyBy('key').patch('table').changes(),
        ({ odd, even }) => `${odd ?? '-'}/${even ?? '-'}`,
      );
    },
    script: [
      [record('a', 0, 1), 'a: none to 1/-'],
      [record('a', 0, 2), 'a: 1/- to 1/2'],
      [record('a', 0, 3), 'a: 1/2 to 3/2'],
      [END],
    ],
  },
  {
    name: 'aggregate',
    build(items) {
      const table = items.keyBy('key').aggregate('table', { total: sum('value'), kinds: distinct('value') });
      return described(table.changes(), ({ total, kinds }) => `${total}/${kinds}`);
    },
    script: [
      [record('a', 0, 1), 'a: none to 1/1'],
      [record('b', 0, 1), 'b: none to 1/1'],
      [record('a', 0, 1), 'a: 1/1 to 2/1'],
      [record('a', 0, 5), 'a: 2/1 to 7/2'],
      [END],
    ],
  },
  {
    name: 'groups, which take back rows that move, are deleted or expire',
    build(items) {
      const groups = items
        .map((item) => ({ ...item, size: item.value < 10 ? 'small' : 'large' }))
        .keyBy('key')
        .latest('table', { deleteIf: isNegative, ttl: '100ms' })
        .groupBy('size')
        .aggregate('groups', { n: count(), total: sum('value'), high: max('value') });
      return groups
        .changes()
        .map(
          ({ size, after }) => `${size}: ${after ? `${after.n} rows, sum ${after.total}, max ${after.high}` : 'none'}`,
        );
    },
    script: [
      [record('a', 0, 1), 'small: 1 rows, sum 1, max 1'],
      [record('b', 0, 5), 'small: 2 rows, sum 6, max 5'],
      [record('b', 1, 20), 'small: 1 rows, sum 1, max 1', 'large: 1 rows, sum 20, max 20'],
      [record('b', 2, -1), 'large: none'],
      [watermark(100), 'small: none'],
      [END],
    ],
  },
]);
