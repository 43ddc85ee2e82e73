import { expect, test } from 'vitest';
import { TypedKey } from '../../src/checkpoint/inspect/typed-key.js';
import { KEY_GROUPS } from '../../src/data/stored/key.js';

test('a field that is null matches any value, and one that is empty only the empty text', () => {
  const keys = [
    ['a', 1],
    ['b', 2],
    ['', 2],
  ];
  const found = (...texts: (string | null)[]) => keys.filter((key) => new TypedKey(texts).matches(key, 0));
  expect(found(null, '2')).toEqual(keys.slice(1));
  expect(found('', '2')).toEqual([['', 2]]);
  expect(found('a', null)).toEqual([['a', 1]]);
});

test('every key group is searched only if a field that picks the group is left open', () => {
  expect(new TypedKey([null, 'b']).groups(1)).toHaveLength(KEY_GROUPS);
  expect(new TypedKey(['a', null]).groups(2)).toHaveLength(KEY_GROUPS);
  expect(new TypedKey(['a', null]).groups(1)).toHaveLength(1);
});
