/** The arithmetic of windows whose bounds are the same for every key. */
import { isAligned, type PeriodSpec, type WindowSpec } from '../../../contracts/windows.js';

/** A series of time intervals, each identified by its start. */
export interface Grid {
  /** The approximate distance between the starts of two neighbouring intervals. */
  readonly strideMs: number;
  /** Returns the start of the latest interval that starts at or before `time`. */
  startOf(time: number): number;
  endOf(start: number): number;
}

export interface AlignedWindows extends Grid {
  /** The intervals between neighbouring window bounds. All the times of one pane are in the same windows. */
  readonly panes: Grid;
  /** False if each time is in exactly one window. */
  readonly overlap: boolean;
  /** Returns the starts of the windows that hold `time`, latest first. */
  startsOf(time: number): number[];
  /** Returns the watermark that closes the earliest window that holds `time`. */
  firstClosing(time: number): number;
  /** Returns the watermark that closes the latest window that starts at or before `time`. */
  lastClosing(time: number): number;
  /** Cumulative windows share their start, so each is identified by that of its last step. This returns the true one. */
  shownStartOf(start: number): number;
}

const DAY_MS = 86_400_000;

export function alignedWindowsOf(spec: WindowSpec): AlignedWindows | undefined {
  if (!isAligned(spec)) return undefined;
  if (spec.kind === 'calendar') return adjoining({ strideMs: DAY_MS, startOf: spec.start, endOf: spec.end });
  if (spec.kind === 'cumulative') return cumulative(alignedWindowsOf(spec.period)!, spec.step);
  const { sizeMs, offsetMs } = spec;
  const everyMs = spec.kind === 'sliding' ? spec.everyMs : sizeMs;
  const startOf = (time: number): number => Math.floor((time - offsetMs) / everyMs) * everyMs + offsetMs;
  const grid: Grid = { strideMs: everyMs, startOf, endOf: (start) => start + sizeMs };
  if (everyMs === sizeMs) return adjoining(grid);

  // Each slide begins with one window's start, and another window's end may cut it into two panes.
  const cutMs = sizeMs % everyMs;
  const panes: Grid = {
    strideMs: cutMs === 0 ? everyMs : everyMs / 2,
    startOf: (time) => startOf(time) + (time - startOf(time) >= cutMs ? cutMs : 0),
    endOf: (start) => startOf(start) + (start - startOf(start) < cutMs ? cutMs : everyMs),
  };
  return {
    ...grid,
    panes,
    overlap: true,
    startsOf(time) {
      const starts = [];
      for (let start = startOf(time); start + sizeMs > time; start -= everyMs) starts.push(start);
      return starts;
    },
    firstClosing: (time) => startOf(time - sizeMs) + everyMs + sizeMs - 1,
    lastClosing: (time) => startOf(time) + sizeMs - 1,
    shownStartOf: (start) => start,
  };
}

/** Windows without gap or overlap are their own panes. */
function adjoining(grid: Grid): AlignedWindows {
  const closing = (time: number): number => grid.endOf(grid.startOf(time)) - 1;
  return {
    ...grid,
    panes: grid,
    overlap: false,
    startsOf: (time) => [grid.startOf(time)],
    firstClosing: closing,
    lastClosing: closing,
    shownStartOf: (start) => start,
  };
}

/** Steps of a fixed length count from the start of their period, and the last is cut at its end. */
function cumulative(periods: AlignedWindows, step: PeriodSpec): AlignedWindows {
  const grid = alignedWindowsOf(step)!;
  const originOf = (time: number): number => (step.kind === 'calendar' ? 0 : periods.startOf(time));
  const steps = adjoining({
    strideMs: grid.strideMs,
    startOf: (time) => originOf(time) + grid.startOf(time - originOf(time)),
    endOf: (start) => Math.min(originOf(start) + grid.endOf(start - originOf(start)), periods.lastClosing(start) + 1),
  });
  return {
    ...steps,
    overlap: true,
    startsOf(time) {
      const starts = [];
      for (let start = steps.startOf(time), last = periods.lastClosing(time); start <= last; start = steps.endOf(start))
        starts.push(start);
      return starts.reverse();
    },
    lastClosing: periods.lastClosing,
    shownStartOf: periods.startOf,
  };
}
