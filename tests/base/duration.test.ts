import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type Duration, durationMs, durationText, ms, showTime } from '../../src/base/duration.js';

it.each<[Duration, number]>([
  ['0ms', 0],
  ['500ms', 500],
  ['10s', 10_000],
  ['1.001s', 1001],
  ['5m', 300_000],
  ['-2h', -7_200_000],
  ['1.1d', 95_040_000],
])('%s is %i milliseconds', (duration, expected) => {
  expect(ms(duration)).toBe(expected);
});

it.each([10, '10', 's', '10 s', '10S', '1w', '1h30m', '10s\n', 'NaNs', '', null, undefined])(
  'refuses %j, naming the option and the units',
  (duration) => {
    expect(() => durationMs('`size`', duration, 'any')).toThrow(/^`size` is .* ms, s, m, h, d/);
  },
);

it.each<Duration>(['0.5ms', '1.0005s', '999999999999d'])('refuses %s, which is no safe whole number', (duration) => {
  expect(() => ms(duration)).toThrow(/whole number of milliseconds/);
});

it('reads what it writes', () => {
  const lengths = fc.oneof(
    fc.maxSafeInteger(),
    fc.integer().map((minutes) => minutes * 60_000),
  );
  fc.assert(
    fc.property(lengths, (lengthMs) => ms(durationText(lengthMs) as Duration) === lengthMs),
    { seed: 1, numRuns: 500 },
  );
});

it('reads thousandths of any unit exactly, up to a century', () => {
  const units = fc.constantFrom(['s', 1] as const, ['m', 60] as const, ['h', 3600] as const, ['d', 86_400] as const);
  const property = fc.property(units, fc.nat(36_500_000), ([unit, stepMs], thousandths) => {
    return ms(`${thousandths / 1000}${unit}`) === thousandths * stepMs;
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it('checks the sign', () => {
  expect(durationMs('It', '0s', 'not negative')).toBe(0);
  expect(durationMs('It', '1ms', 'positive')).toBe(1);
  expect(() => durationMs('It', '-1ms', 'not negative')).toThrow(/0 or more/);
  expect(() => durationMs('It', '0s', 'positive')).toThrow(/above 0/);
});

it('shows any watermark, even one that no Date holds', () => {
  expect([0, Infinity, -Infinity, 9e15].map(showTime)).toEqual([
    '1970-01-01T00:00:00.000Z',
    'the end of the input',
    '-Infinity',
    '9000000000000000',
  ]);
});
