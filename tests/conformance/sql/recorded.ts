import type { RecordedSuite } from '../recorded.js';

export const SQL: RecordedSuite<unknown[][]> = {
  args: ['sql/cases.jsonl', '--suite', 'sql'],
  count: 120,
  // The order of the rows does not matter, and nor do a double's last digits.
  canonical: (rows) =>
    rows
      .map((row) =>
        JSON.stringify(
          row.map((value) =>
            typeof value === 'number' && !Number.isInteger(value) ? Number(value.toFixed(9)) : value,
          ),
        ),
      )
      .sort(),
};

export const MORE_SQL: RecordedSuite<unknown[][]> = {
  ...SQL,
  args: ['sql/more-cases.jsonl', '--suite', 'sql'],
  count: 17,
};
