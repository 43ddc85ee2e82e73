import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDate } from '../../src/formats/cells/iso-text.js';
import { dateText } from '../../src/formats/parquet/spelling.js';

test('every day that a Date has is read back from its text', () => {
  const days = fc.oneof(fc.integer({ min: -1e8, max: 1e8 }), fc.integer({ min: -900_000, max: 3e6 }));
  expect(fc.sample(days, { seed: 23, numRuns: 5000 }).filter((day) => parseDate(dateText(day)) !== day)).toEqual([]);
});

test.each([
  '2023-02-29',
  '1900-02-29',
  '2024-13-01',
  '2024-1-01',
  '+002024-01-01',
  '-000000-01-01',
  '+275760-09-14',
  '',
])('%j is no date', (text) => expect(parseDate(text)).toBeUndefined());
