import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Table } from '../../src/connectors/sql/database.js';
import { Intake } from '../../src/connectors/sql/intake.js';
import { float, integer, text } from '../../src/connectors/sql/kinds.js';
import { settingsOf } from '../../src/connectors/sql/options.js';
import { rowsOf } from '../../src/connectors/sql/stored/packed.js';
import { TIMESTAMP } from '../../src/connectors/sql/times.js';
import { ByteBuffer } from '../../src/formats/write/byte-buffer.js';

const KINDS = {
  small: integer(16),
  big: integer(64),
  real: float(64),
  at: TIMESTAMP,
  'a"b': text({ allowsNul: false }),
};
const FITTING = {
  small: fc.integer({ min: -33_000, max: 33_000 }),
  big: fc.oneof(fc.maxSafeInteger(), fc.bigInt()),
  real: fc.oneof(
    fc.double(),
    fc.integer().map((n) => n / 1000),
  ),
  at: fc.oneof(fc.integer({ min: -7e13, max: 2.6e14 }), fc.date()),
  'a"b': fc.string({ unit: 'binary' }),
};
const odd = fc.constantFrom(null, undefined, -0, 1.5, 2 ** 53, 'x', '\0', '\ud800', true);

test('the generated code takes, refuses and spells records as the general code does', () => {
  const cells = Object.entries(FITTING).map(([name, fits]) => [name, fc.oneof({ arbitrary: fits, weight: 9 }, odd)]);
  const records = fc.record(
    { ...Object.fromEntries(cells), other: fc.constantFrom(undefined, 1) },
    { requiredKeys: [] },
  );
  const options = fc.constantFrom({}, { key: ['small'] }, { fields: Object.keys(KINDS) });
  let rows = 0;
  fc.assert(
    fc.property(
      fc.array(records, { minLength: 10 }),
      fc.subarray(Object.keys(KINDS), { maxLength: 1 }),
      options,
      (all, needed, more) => {
        const columns = Object.entries(KINDS).map(([name, kind]) => ({
          name,
          kind,
          isNullable: !needed.includes(name),
        }));
        const table = { columns, uniqueIndexes: [[{ name: 'small' }]] } as unknown as Table;
        const intake = new Intake(table, settingsOf({ table: 't', ...more }));
        for (const record of all) {
          const [row, out] = [intake.rowOf(record, false), new ByteBuffer()];
          const [problem, added] = typeof row === 'string' ? [row, []] : [undefined, [row]];
          expect([intake.check(record), intake.add(record, out), rowsOf(out.written)]).toEqual([
            problem,
            problem,
            added,
          ]);
          if (problem === undefined) rows++;
        }
      },
    ),
    { seed: 1, numRuns: 200 },
  );
  expect(rows).toBeGreaterThan(300);
});
