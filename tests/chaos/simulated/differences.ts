import type { Committed } from './run.js';

const SHOWN_OUTPUTS = 4;
const SHOWN_RECORDS = 4;

/** Compares each output as a multiset, and describes the first few that differ. */
export function differencesOf(clean: Committed, chaotic: Committed): string[] {
  const outputs = [...clean].flatMap(([name, expected]) => {
    const actual = chaotic.get(name)!;
    const surplus = new Map<string, number>();
    for (const [events, sign] of [[expected, -1] as const, [actual, 1] as const]) {
      for (const { key, at, value } of events) {
        const text = `at ${at}, key ${key}, value ${value}`;
        surplus.set(text, (surplus.get(text) ?? 0) + sign);
      }
    }
    const unequal = [...surplus].filter(([, count]) => count !== 0).sort(([a], [b]) => (a < b ? -1 : 1));
    if (unequal.length === 0) return [];
    const heading = `${name}: ${expected.length} clean, ${actual.length} with chaos, ${unequal.length} differ`;
    const lines = unequal
      .slice(0, SHOWN_RECORDS)
      .map(([text, count]) => `  ${Math.abs(count)} ${count < 0 ? 'missing' : 'extra'} ${text}`);
    return [[heading, ...lines]];
  });
  return outputs.slice(0, SHOWN_OUTPUTS).flat();
}
