/** Finds keys by the text that a person typed, which does not say what type each field has. */

import { arrayKeyReader, KEY_GROUPS, keyGroupOf, type Scalar } from '../../data/stored/key.js';

export class TypedKey {
  /** For each field, the values that its text may stand for, or undefined if any value will do. */
  private readonly readings: readonly (readonly Scalar[] | undefined)[];

  constructor(texts: readonly (string | null)[]) {
    this.readings = texts.map((text) => (text === null ? undefined : readingsOf(text)));
  }

  /** Whether the fields from index `at` on start with the typed key. */
  matches(fields: readonly Scalar[], at: number): boolean {
    return this.readings.every((values, i) => values?.includes(fields[at + i]!) ?? true);
  }

  /** The key groups that the key may be in, in order. `spreadBy` leading fields pick the group. */
  groups(spreadBy: number): number[] {
    const leading = this.readings.slice(0, spreadBy).filter((values) => values !== undefined);
    const count = leading.reduce((product, values) => product * values.length, 1);
    if (leading.length < spreadBy || count > KEY_GROUPS) return Array.from({ length: KEY_GROUPS }, (_, group) => group);
    let keys: Scalar[][] = [[]];
    for (const values of leading) keys = keys.flatMap((key) => values.map((value) => [...key, value]));
    const reader = arrayKeyReader(spreadBy);
    const groups = keys.flatMap((key) => (reader.read(key) ? [keyGroupOf(reader.hash())] : []));
    return [...new Set(groups)].sort((a, b) => a - b);
  }
}

function readingsOf(text: string): Scalar[] {
  const readings: Scalar[] = [text];
  if (text === 'true' || text === 'false') readings.push(text === 'true');
  if (/^-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?|Infinity)$/.test(text)) readings.push(Number(text));
  if (/^-?(?:0|[1-9]\d*)n?$/.test(text)) readings.push(BigInt(text.replace('n', '')));
  return readings;
}
