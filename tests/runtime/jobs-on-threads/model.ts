/** Seeded input, and what a naive loop makes of it. Nothing here uses Millrace. */

/** Mulberry32. The function gives whole numbers from 0 up to, but without, `bound`. */
export function seeded(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound);
  };
}

/** The watermark of a single reader just before each record. */
export function watermarksOf(records: readonly { at: number }[], disorderMs: number): number[] {
  let highest = -Infinity;
  return records.map(({ at }) => {
    const watermark = highest - disorderMs - 1;
    highest = Math.max(highest, at);
    return watermark;
  });
}

export interface Windowing {
  readonly sizeMs: number;
  readonly offsetMs?: number;
}

function startOf(at: number, { sizeMs, offsetMs = 0 }: Windowing): number {
  return at - ((((at - offsetMs) % sizeMs) + sizeMs) % sizeMs);
}

/** Parts one split's records into those that count and those whose window had closed. */
export function judged<T extends { at: number }>(records: readonly T[], window: Windowing, disorderMs: number) {
  const watermarks = watermarksOf(records, disorderMs);
  const isLate = ({ at }: T, i: number): boolean => startOf(at, window) + window.sizeMs - 1 <= watermarks[i]!;
  return { onTime: records.filter((record, i) => !isLate(record, i)), late: records.filter(isLate) };
}

/** A row for each key and window, with the columns that `aggregate` makes of its records in their order. */
export function windowRows<T extends { at: number }, Columns extends object>(
  records: readonly T[],
  key: keyof T,
  window: Windowing,
  aggregate: (records: T[]) => Columns,
) {
  const groups = new Map<string, T[]>();
  for (const record of records) {
    const name = `${startOf(record.at, window)} ${record[key]}`;
    (groups.get(name) ?? groups.set(name, []).get(name)!).push(record);
  }
  return [...groups.values()].map((group) => {
    const start = startOf(group[0]!.at, window);
    return { [key]: group[0]![key], start, end: start + window.sizeMs, final: true, ...aggregate(group) };
  });
}

export function total(numbers: readonly number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** Folds ids into a number that depends on their order. */
export function chain(digest: number, id: number): number {
  return (Math.imul(digest, 31) + id) | 0;
}

export interface Event {
  readonly id: number;
  readonly key: string;
  readonly value: number;
  readonly at: number;
}

/** Ten events a second from `fromMs`, each up to `jitterMs` behind. */
export function events(count: number, { seed = 1, fromMs = 0, jitterMs = 0, keys = 50 } = {}): Event[] {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, id) => ({
    id,
    key: `k${random(keys)}`,
    value: random(2001) - 1000,
    at: fromMs + id * 100 - random(jitterMs + 1),
  }));
}

/** With 20,000 events this is about ten blocks. Event `id` is on line `id + 2`. */
export function csvOf(records: readonly Event[]): string {
  return `id,key,value,at\n${records.map(({ id, key, value, at }) => `${id},${key},${value},${at}\n`).join('')}`;
}
