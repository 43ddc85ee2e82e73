import type { HistoryPoint } from './types.js';

const KEPT_POINTS = 600;

/** The whole job's rates and lag over the last minutes. */
export class Throughput {
  readonly points: HistoryPoint[] = [];
  private last = { at: performance.now(), recordsIn: 0, recordsOut: 0 };

  /** For a run whose counts do not start at 0. */
  startAt(recordsIn: number, recordsOut: number): void {
    this.last = { at: performance.now(), recordsIn, recordsOut };
  }

  add(recordsIn: number, recordsOut: number, lagMs: number | undefined): void {
    const { last, points } = this;
    this.last = { at: performance.now(), recordsIn, recordsOut };
    const seconds = (this.last.at - last.at) / 1000;
    const recordsInPerSecond = (recordsIn - last.recordsIn) / seconds;
    const recordsOutPerSecond = (recordsOut - last.recordsOut) / seconds;
    if (points.push({ at: Date.now(), recordsInPerSecond, recordsOutPerSecond, lagMs }) > KEPT_POINTS) points.shift();
  }
}
