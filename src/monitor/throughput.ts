import type { HistoryPoint } from './types.js';

const KEPT_POINTS = 600;

/** The whole job's rates and lag over the last minutes. */
export class Throughput {
  readonly points: HistoryPoint[] = [];
  private last = { at: performance.now(), recordsIn: 0, recordsOut: 0 };

  /** The next rates are taken from now, and from these counts. */
  startAt(recordsIn: number, recordsOut: number): void {
    this.last = { at: performance.now(), recordsIn, recordsOut };
  }

  add(recordsIn: number, recordsOut: number, lagMs: number | undefined): void {
    const { last } = this;
    this.startAt(recordsIn, recordsOut);
    const seconds = (this.last.at - last.at) / 1000;
    const recordsInPerSecond = (recordsIn - last.recordsIn) / seconds;
    const recordsOutPerSecond = (recordsOut - last.recordsOut) / seconds;
    this.push({ recordsInPerSecond, recordsOutPerSecond, lagMs });
  }

  /** Marks each end of the time between two attempts, in which nothing flows and there is no watermark. */
  addStandstill(): void {
    this.push({ recordsInPerSecond: 0, recordsOutPerSecond: 0, lagMs: undefined });
  }

  /** Readers ask for the points after one that they have, so no two may have the same time. */
  private push(figures: Omit<HistoryPoint, 'at'>): void {
    const { points } = this;
    const at = Math.max(Date.now(), (points.at(-1)?.at ?? 0) + 1);
    if (points.push({ at, ...figures }) > KEPT_POINTS) points.shift();
  }
}
