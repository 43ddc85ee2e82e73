import { expect, test } from 'vitest';
import { rowComparatorOf, rowRankerOf } from '../../src/sql/expressions/order.js';
import { BIGINT, BOOLEAN, BYTES, DOUBLE, decimal, STRING } from '../../src/sql/types.js';

test.each([
  [DOUBLE, [Number.NaN, Infinity, -Infinity, -0, 0, 1.5, -1e300]],
  [BIGINT, [2n ** 62n, 2n ** 62n + 1n, -(2n ** 62n), 7, -7]],
  [decimal(38, 2), ['10.00', '9.99', '-0.01', `1${'0'.repeat(30)}.01`, `1${'0'.repeat(30)}.02`]],
  [STRING, ['', '\0', 'a', 'a\0', 'ab', 'abcd', 'abce', 'b', '10', '9', '\uffff\uffff\uffff', '😀']],
  [BOOLEAN, [true, false]],
  [BYTES, [Uint8Array.of(5), Uint8Array.of(10), Uint8Array.of(1, 2)]],
])('a row that sorts before another by a key of %j never has the higher rank', (type, values) => {
  const rows = [...values, null].map((value) => ({ value }));
  for (const isDescending of [false, true]) {
    for (const areNullsFirst of [false, true]) {
      const key = { value: { kind: 'column', id: 0, name: 'value', type }, isDescending, areNullsFirst };
      const ranks = rows.toSorted(rowComparatorOf([key], ['value'])).map(rowRankerOf(key, 'value'));
      expect(ranks.filter((rank, i) => !(rank >= (ranks[i - 1] ?? -Infinity)))).toEqual([]);
    }
  }
});
