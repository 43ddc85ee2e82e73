/** How a workload is stretched so that it keeps more state. `flink/src/Shape.java` computes the same. */
export interface Shape {
  /** Multiplies the number of keys. The default is 1. */
  readonly keyFactor?: number;
  /** A whole number that multiplies the lengths of windows, timers, TTLs and joins. The default is 1. */
  readonly timeFactor?: number;
}

/** The result is in whole hundreds, so that the keys can be dealt evenly to a hundred partitions. */
export function keysOf({ keyFactor = 1 }: Shape, usual: number): number {
  return Math.max(1, Math.round((usual * keyFactor) / 100)) * 100;
}

export function spanMs({ timeFactor = 1 }: Shape, usualMs: number): number {
  return usualMs * timeFactor;
}

export function span(shape: Shape, usualMs: number): `${number}ms` {
  return `${spanMs(shape, usualMs)}ms`;
}
