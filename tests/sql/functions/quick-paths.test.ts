/** Holds the arithmetic that avoids bigints and dates to the plain kind. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimalText, scaledOf } from '../../../src/data/decimal.js';
import { dayOfWeek, monthIndexOf, monthStartMs } from '../../../src/sql/functions/runtime/calendar.js';
import {
  decimalOperation,
  exactOperation,
  fitted,
  rescalerOf,
  rounded,
} from '../../../src/sql/functions/runtime/decimals.js';
import { timestampText } from '../../../src/sql/functions/runtime/time-text.js';
import { timeZone } from '../../../src/sql/functions/runtime/zones.js';
import { answerTo } from './evaluate.js';

const RUNS = { seed: 22, numRuns: 500 };

const units = (mostBits: number) =>
  fc
    .integer({ min: 1, max: mostBits })
    .chain((bits) => fc.bigInt({ min: -(2n ** BigInt(bits)), max: 2n ** BigInt(bits) - 1n }));
const decimals = fc.record({ units: units(60), scale: fc.nat(9) });

test('decimal sums, products and casts are those of bigints', () => {
  const property = fc.property(
    decimals,
    decimals,
    fc.constantFrom('+', '-', '*'),
    fc.integer({ min: 0, max: 20 }),
    (a, b, operator, whole) => {
      const scale = operator === '*' ? a.scale + b.scale : Math.max(a.scale, b.scale);
      const digits = { precision: Math.max(1, whole + scale), scale };
      const [x, y] = [decimalText(a), decimalText(b)];
      expect(decimalOperation(operator, a.scale, b.scale, digits)(x, y)).toBe(exactOperation(operator, digits)(x, y));
      const target = { ...digits, scale: b.scale };
      expect(rescalerOf(a.scale, target)(x)).toBe(fitted(a, target));
    },
  );
  fc.assert(property, RUNS);
});

test('BIGINT arithmetic is that of 64 bits', () => {
  const property = fc.property(
    units(63),
    units(63).filter((value) => value !== 0n),
    (a, b) => {
      for (const [operator, exact] of Object.entries({ '+': a + b, '-': a - b, '*': a * b, '/': a / b, '%': a % b })) {
        const result = `CAST(${a} AS BIGINT) ${operator} CAST(${b} AS BIGINT)`;
        expect(answerTo(`${result} = ${BigInt.asIntN(64, exact)}`).text).toBe('TRUE');
      }
    },
  );
  fc.assert(property, { ...RUNS, numRuns: 100 });
});

test('a double is rounded by the digits that it prints as', () => {
  const property = fc.property(fc.integer({ min: -99_999, max: 99_999 }), fc.nat(3), (count, places) => {
    const expected = Number(decimalText(rounded(scaledOf(count / 200), places, 'HALF_UP')));
    expect(Number(answerTo(`ROUND(${count / 200}E0, ${places})`).text)).toBe(expected);
  });
  fc.assert(property, { ...RUNS, numRuns: 200 });
});

test('the calendar is that of Date', () => {
  const property = fc.property(
    fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }),
    (date) => {
      const [timeMs, text] = [date.getTime(), date.toISOString()];
      expect(timestampText(timeMs, 3)).toBe(text.replace('T', ' ').slice(0, -1));
      expect(monthStartMs(monthIndexOf(timeMs))).toBe(Date.parse(`${text.slice(0, 8)}01`));
      expect(dayOfWeek(timeMs)).toBe(date.getUTCDay() + 1);
    },
  );
  fc.assert(property, RUNS);
});

test.each([
  ['America/New_York', '2024-03-10'],
  ['America/New_York', '2024-11-03'],
  ['Australia/Lord_Howe', '2024-04-06'],
  ['Pacific/Auckland', '2024-09-28'],
])('the clock of %s around %s is that of Intl', (zone, day) => {
  const format = new Intl.DateTimeFormat('sv', { timeZone: zone, dateStyle: 'short', timeStyle: 'medium' });
  for (let quarter = -200; quarter < 300; quarter++) {
    const timeMs = Date.parse(day) + quarter * 900_000;
    expect(timestampText(timeZone(zone).toWall(timeMs), 0)).toBe(format.format(timeMs));
  }
});
