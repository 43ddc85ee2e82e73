import type { Bench } from 'tinybench';

/** Every task handles this many records in one call, which also hides the cost of reading the clock. */
export const BATCH_RECORDS = 512;

/** `check` is given the last result, outside the timing. */
export function addChecked<Result>(
  bench: Bench,
  name: string,
  run: () => Result,
  check: (result: Result) => void,
): void {
  let result: Result;
  const task = (): void => {
    result = run();
  };
  bench.add(name, task, { async: false, afterAll: () => check(result) });
}

/** Parsed, so that strings are flat, as they are when they come from a source. */
export function batchOf(record: (index: number) => unknown): unknown[] {
  return JSON.parse(JSON.stringify(Array.from({ length: BATCH_RECORDS }, (_, index) => record(index))));
}

export function bid(index: number): object {
  return {
    auction: 1000 + index,
    bidder: index * 7,
    price: index * 131,
    channel: `channel-${index % 100}`,
    ts: 1_700_352_000_000 + index,
  };
}
