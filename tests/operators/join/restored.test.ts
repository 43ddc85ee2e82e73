/** Each kind of join, restored after every input. */
import { session, tumbling } from '../../../src/index.js';
import { clock, END, type Item, record, rightRecord, testOperator, watermark } from '../../harness/operator.js';

const pair = (left: Item, right: Item | undefined): string => `${left.value} and ${right?.value ?? 'none'}`;
const valuesOf = (items: Iterable<Item>): string => `[${[...items].map(({ value }) => value).sort()}]`;

testOperator([
  {
    name: 'an interval join',
    build: (left, right) =>
      left.keyBy('key').intervalJoin('join', right.keyBy('key'), { from: '-2ms', to: '5ms' }, pair),
    script: [
      [record('a', 10, 1)],
      [rightRecord('a', 8, 2), '1 and 2'],
      [rightRecord('a', 16, 3)],
      [rightRecord('b', 10, 4)],
      [record('a', 11, 5), '5 and 3'],
      [watermark(14)],
      [rightRecord('a', 15, 6), '1 and 6', '5 and 6'],
      [record('a', 12, 7), 'rejected (late)'],
      [END],
    ],
  },
  {
    name: 'a join with a TTL',
    build: (left, right) => left.keyBy('key').join('join', right.keyBy('key'), { ttl: '10ms' }, pair),
    script: [
      [record('a', 0, 1)],
      [rightRecord('a', 9, 2), '1 and 2'],
      [rightRecord('a', 10, 3)],
      [watermark(18)],
      [record('a', 19, 4), '4 and 3'],
      [END],
    ],
  },
  {
    name: 'a left join',
    build: (left, right) => left.keyBy('key').leftJoin('join', right.keyBy('key'), { ttl: '10ms' }, pair),
    script: [
      [record('a', 0, 1)],
      [record('b', 0, 2)],
      [rightRecord('a', 5, 3), '1 and 3'],
      [watermark(8)],
      [watermark(10), '2 and none'],
      [record('c', 20, 4)],
      [END, '4 and none'],
    ],
  },
  {
    name: 'a left join on the wall clock',
    build: (left, right) =>
      left.keyBy('key').leftJoin('join', right.keyBy('key'), { ttl: '10ms', clock: 'wall' }, pair),
    script: [
      [record('a', 0, 1)],
      [record('b', 0, 2)],
      [clock(9)],
      [rightRecord('a', 500, 3), '1 and 3'],
      [clock(10), '2 and none'],
      [rightRecord('b', 0, 4)],
      [END],
    ],
  },
  {
    name: 'a window join',
    build: (left, right) => left.keyBy('key').windowJoin('join', right.keyBy('key'), tumbling('10ms'), pair),
    script: [
      [record('a', 1, 1)],
      [rightRecord('a', 2, 2)],
      [rightRecord('a', 12, 3)],
      [record('a', 3, 4)],
      [watermark(9), '1 and 2', '4 and 2'],
      [record('a', 11, 5)],
      [END, '5 and 3'],
    ],
  },
  {
    name: 'coGroup over sessions',
    build: (left, right) =>
      left
        .keyBy('key')
        .coGroup('groups', right.keyBy('key'), session('10ms'), (lefts, rights, { key }) => [
          `${key}: ${valuesOf(lefts)} ${valuesOf(rights)}`,
        ]),
    script: [
      [record('a', 0, 1)],
      [record('a', 16, 2)],
      [rightRecord('b', 0, 3)],
      [rightRecord('a', 8, 4)],
      [watermark(12), 'b: [] [3]'],
      [END, 'a: [1,2] [4]'],
    ],
  },
]);
