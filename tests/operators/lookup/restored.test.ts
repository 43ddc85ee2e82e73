/** Lookups in a table of the job, restored after every input. The second source writes the table. */
import { END, type Item, record, rightRecord, testOperator, watermark } from '../../harness/operator.js';

const found = ({ key, at }: Item, rows: Iterable<Item>): string =>
  `${key} at ${at}: [${[...rows].map(({ value }) => value).sort()}]`;

testOperator([
  {
    name: 'a lookup by the whole key',
    build: (asks, writes) =>
      asks
        .keyBy('key')
        .lookup('lookup', writes.keyBy('key').latest('table', { deleteIf: ({ value }) => value < 0 }), found),
    script: [
      [record('a', 0), 'a at 0: []'],
      [rightRecord('a', 5, 1)],
      [record('a', 1), 'a at 1: [1]'],
      [record('b', 1), 'b at 1: []'],
      [rightRecord('a', 6, -1)],
      [record('a', 2), 'a at 2: []'],
      [END],
    ],
  },
  {
    name: 'a lookup by a prefix of the key, in rows that expire',
    build: (asks, writes) =>
      asks.keyBy('key').lookup('lookup', writes.keyBy('key', 'value').latest('table', { ttl: '10ms' }), found),
    script: [
      [rightRecord('a', 0, 1)],
      [rightRecord('a', 5, 2)],
      [rightRecord('b', 5, 3)],
      [record('a', 6), 'a at 6: [1,2]'],
      [watermark(10)],
      [record('a', 11), 'a at 11: [2]'],
      [END],
    ],
  },
  {
    name: 'a lookup in event order',
    build: (asks, writes) =>
      asks
        .keyBy('key')
        .lookup('lookup', writes.keyBy('key').latest('table', { order: 'event' }), found, { order: 'event' }),
    script: [
      [rightRecord('a', 8, 2)],
      [record('a', 5)],
      [record('a', 9)],
      [record('a', 1)],
      [rightRecord('a', 3, 1)],
      [watermark(6), 'a at 1: []', 'a at 5: [1]'],
      [END, 'a at 9: [2]'],
    ],
  },
]);
