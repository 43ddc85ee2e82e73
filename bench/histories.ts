const NONE = -1;

/**
 * Gives each key's records in the order of their events. A key is a small whole number, and `recordAt` gives nothing
 * for an event that is filtered out. Only the events' numbers are kept meanwhile, since a Map holds too few keys.
 */
export function* histories<T>(
  events: number,
  recordAt: (i: number) => T | undefined,
  keyOf: (record: T) => number,
): Generator<[T, ...T[]]> {
  const keys = new Int32Array(events).map((_, i) => {
    const record = recordAt(i);
    return record === undefined ? NONE : keyOf(record);
  });
  const firsts = new Int32Array(keys.reduce((most, key) => Math.max(most, key), 0) + 1).fill(NONE);
  const nexts = new Int32Array(events);
  for (let i = events - 1; i >= 0; i--) {
    if (keys[i] === NONE) continue;
    nexts[i] = firsts[keys[i]!]!;
    firsts[keys[i]!] = i;
  }
  for (const first of firsts) {
    if (first === NONE) continue;
    const records: [T, ...T[]] = [recordAt(first)!];
    for (let i = nexts[first]!; i !== NONE; i = nexts[i]!) records.push(recordAt(i)!);
    yield records;
  }
}
