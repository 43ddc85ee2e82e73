/** When each result of a pattern is emitted, restored after every input. */
import { END, type Item, record, testOperator, watermark } from '../../harness/operator.js';

type Result = { records: Record<string, Item | Item[] | undefined>; start: number; end: number; timedOut: boolean };

const is = (value: number) => (item: Item) => item.value === value;

/** Such as `10 [12,14] from 10 to 14`: the times of each stage's records. */
function lineOf({ records, start, end, timedOut }: Result): string {
  const times = Object.values(records).map((own) => (Array.isArray(own) ? `[${own.map(({ at }) => at)}]` : own?.at));
  return `${timedOut ? 'timed out: ' : ''}${times.map((own) => own ?? 'none').join(' ')} from ${start} to ${end}`;
}

testOperator([
  {
    name: 'records wait for the watermark, and a deadline comes before the records of its time',
    build: (items) =>
      items
        .keyBy('key')
        .match('rise', (p) => p.begin('low', is(1)).followedBy('high', (item, { low }) => item.value > low.value), {
          within: '10ms',
          timeouts: true,
        })
        .map(lineOf),
    script: [
      [record('a', 19, 2)],
      [record('a', 10, 1)],
      [record('b', 10, 1)],
      [record('b', 20, 2)],
      [watermark(18)],
      [record('a', 18, 2), 'rejected (late)'],
      [watermark(19), '10 19 from 10 to 19'],
      [watermark(20), 'timed out: 10 none from 10 to 20'],
      [record('c', 30, 1)],
      [END, 'timed out: 30 none from 30 to 40'],
    ],
  },
  {
    name: 'a last notFollowedBy matches at the deadline',
    build: (items) =>
      items
        .keyBy('key')
        .match('unpaid', (p) => p.begin('order', is(1)).notFollowedBy(is(2)), { within: '10ms' })
        .map(lineOf),
    script: [
      [record('a', 0, 1)],
      [record('b', 0, 1)],
      [record('b', 9, 2)],
      [watermark(9)],
      [watermark(10), '0 from 0 to 10'],
      [END],
    ],
  },
  {
    name: 'of the matches with one first record, skip takes the longest of those that finish first',
    build: (items) =>
      items
        .keyBy('key')
        .match('run', (p) => p.begin('run', is(1), { times: { min: 1 } }).followedBy('end', is(2)), {
          skip: 'pastLast',
        })
        .map(lineOf),
    script: [
      [record('a', 1, 1)],
      [record('a', 2, 1)],
      [record('a', 3, 0)],
      [record('a', 4, 1)],
      [watermark(4)],
      [record('a', 5, 2)],
      [record('a', 6, 2)],
      [watermark(6), '[1,2,4] 5 from 1 to 5'],
      [END],
    ],
  },
  {
    name: 'a match that an earlier attempt holds back leaves when that one ends, or the input does',
    build: (items) =>
      items
        .keyBy('key')
        .match(
          'pair',
          (p) =>
            p
              .begin('open', (item) => item.value > 0)
              .notFollowedBy((item, { open }) => item.value === -10 * open.value)
              .followedBy('close', (item, { open }) => item.value === -open.value),
          { skip: 'toNext' },
        )
        .map(lineOf),
    script: [
      [record('a', 1, 1)],
      [record('a', 2, 2)],
      [record('a', 3, -2)],
      [record('b', 4, 1)],
      [record('b', 5, 2)],
      [record('b', 6, -2)],
      [watermark(6)],
      [record('a', 7, -10)],
      [watermark(7), '2 3 from 2 to 3'],
      [END, '5 6 from 5 to 6'],
    ],
  },
]);
