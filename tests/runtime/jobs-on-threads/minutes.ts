/** Input and results of the per-minute job, in seconds after a whole minute in the past. */
export const EPOCH_MS = Date.UTC(2026, 0, 1);

export function at(...seconds: number[]): { key: string; at: number }[] {
  return seconds.map((second) => ({ key: 'a', at: EPOCH_MS + second * 1000 }));
}

export function minute(startSeconds: number, count: number): object {
  const start = EPOCH_MS + startSeconds * 1000;
  return { key: 'a', start, end: start + 60_000, final: true, count };
}

export function jsonLines(records: readonly object[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}
