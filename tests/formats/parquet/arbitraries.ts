/** Random tables of every declared type, with values in the form that is read back. */
import fc from 'fast-check';
import { dateText, decimalText, shortestFloat, timestampText } from '../../../src/formats/parquet/spelling.js';
import type { FileColumnType } from '../../../src/formats/parquet/types.js';

const unit = fc.constantFrom(...'ab0 é𝄞\uffff\ufeff\ufffd,;|\t\r\n\0\x7f"\'\\N=#+-@');
export const texts = fc.oneof(
  fc.string({ unit, maxLength: 5 }),
  fc.string({ maxLength: 20 }),
  fc.string({ minLength: 40, maxLength: 300, size: 'max' }),
  fc.constantFrom('NULL', '\\N', '-12.5', 'shop-7'),
);
export const numbers = fc.oneof(
  fc.double(),
  fc.maxSafeInteger(),
  fc.integer(),
  fc.tuple(fc.maxSafeInteger(), fc.nat(16), fc.nat(6)).map(([n, digits, scale]) => (n % 10 ** digits) / 10 ** scale),
  fc.tuple(fc.nat(22), fc.integer({ min: -1, max: 1 })).map(([power, step]) => 10 ** power + step),
);
const whole = (bits: number) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
const within = (most: number) => fc.integer({ min: -most, max: most });
const times = fc.oneof(
  within(8.6e15),
  within(3e14),
  within(2e8),
  within(1e5).map((ms) => 1.7e12 + ms),
);
const decimals = (precision: number, scale: number) =>
  fc.bigInt(1n - 10n ** BigInt(precision), 10n ** BigInt(precision) - 1n).map((n) => decimalText(n, scale));
const timestamps = (precision: number) => fc.bigInt(-(2n ** 57n), 2n ** 57n).map((n) => timestampText(n, precision));

export const VALUES: Readonly<Record<string, fc.Arbitrary<unknown>>> = {
  ...{ string: texts, boolean: fc.boolean(), bytes: fc.uint8Array({ maxLength: 20 }) },
  ...{ int: fc.oneof(fc.maxSafeInteger(), whole(33)), int32: whole(32), int16: whole(16), int8: whole(8) },
  ...{ bigint: fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-9n, 9n)), float: numbers },
  ...{ float32: fc.float().map(shortestFloat), time: times, 'time:s': times, 'time:ms': times },
  ...{ date: within(700_000).map(dateText), 'timestamp(6)': timestamps(6), 'timestamp(9)': timestamps(9) },
  ...{ 'decimal(5,2)': decimals(5, 2), 'decimal(18,0)': decimals(18, 0), 'decimal(38,10)': decimals(38, 10) },
};

export interface Table {
  readonly columns: Record<string, FileColumnType>;
  readonly rows: Record<string, unknown>[];
}

/** A column's rows repeat a few values in runs, so that long tables are cheap, and some columns get a dictionary. */
export function tables(types: readonly string[], rowCounts: fc.Arbitrary<number>): fc.Arbitrary<Table> {
  const column = fc.tuple(fc.constantFrom(...types), fc.boolean()).chain(([type, isNullable]) =>
    fc.record({
      type: fc.constant(`${type}${isNullable ? '?' : ''}` as FileColumnType),
      values: fc.array(isNullable ? fc.option(VALUES[type]!) : VALUES[type]!, {
        minLength: 1,
        maxLength: 40,
        size: 'max',
      }),
      run: fc.constantFrom(1, 1, 9, 17_000),
    }),
  );
  return fc.tuple(fc.array(column, { minLength: 1, maxLength: 4 }), rowCounts).map(([all, count]) => ({
    columns: Object.fromEntries(all.map(({ type }, i) => [`c${i}`, type])),
    rows: Array.from({ length: count }, (_, n) =>
      Object.fromEntries(all.map(({ values, run }, i) => [`c${i}`, values[Math.floor(n / run) % values.length]])),
    ),
  }));
}
