import { showTime } from '../core/duration.js';
import type { WindowSpec } from '../core/plan.js';
import type { Reject } from '../core/reject.js';
import type { Bounds } from './aggregation.js';

/** The start of the window that holds `time`. */
export function windowStart({ sizeMs, offsetMs }: WindowSpec, time: number): number {
  return Math.floor((time - offsetMs) / sizeMs) * sizeMs + offsetMs;
}

/** The watermark that closes the window that holds `time`. */
export function closingTime(window: WindowSpec, time: number): number {
  return windowStart(window, time) + window.sizeMs - 1;
}

export function lateReject(step: string, record: unknown, time: number, watermark: number): Reject {
  const message =
    `Its time, ${showTime(time)}, is in a window that had closed: the watermark was at ${showTime(watermark)}. ` +
    "Raise the source's `disorder` to wait longer.";
  return { step, reason: 'late', message, record };
}

export interface OpenWindow<Contents> extends Bounds {
  readonly contents: Contents;
}

const RECENT_WINDOWS = 8;

/** The windows of one step that hold something. They are aligned, so there is one due time each, whatever the keys. */
export class OpenWindows<Contents> {
  /** The watermark that closes the earliest window. NaN, which no watermark reaches, if there is none. */
  dueAt = Number.NaN;

  private readonly byStart = new Map<number, OpenWindow<Contents>>();
  /** A binary heap, earliest first. */
  private readonly heap: OpenWindow<Contents>[] = [];
  /** Indexed by the low bits of the window's number. It saves most records a `Map` lookup by a boxed number. */
  private readonly recent: (OpenWindow<Contents> | undefined)[] = new Array(RECENT_WINDOWS).fill(undefined);

  constructor(
    private readonly spec: WindowSpec,
    private readonly create: (start: number) => Contents,
  ) {}

  /** The window that holds `at.time`, opened if need be. */
  holding(at: { readonly time: number }): OpenWindow<Contents> {
    const { time } = at;
    const place = Math.floor((time - this.spec.offsetMs) / this.spec.sizeMs) & (RECENT_WINDOWS - 1);
    const recent = this.recent[place];
    if (recent !== undefined && time >= recent.start && time < recent.end) return recent;
    const window = this.startingAt(windowStart(this.spec, time));
    this.recent[place] = window;
    return window;
  }

  startingAt(start: number): OpenWindow<Contents> {
    let window = this.byStart.get(start);
    if (window === undefined) {
      window = { start, end: start + this.spec.sizeMs, contents: this.create(start) };
      this.byStart.set(start, window);
      this.push(window);
      this.dueAt = this.heap[0]!.end - 1;
    }
    return window;
  }

  /** Removes the earliest window, if `watermark` closes it. */
  takeDue(watermark: number): OpenWindow<Contents> | undefined {
    if (!(watermark >= this.dueAt)) return undefined;
    const window = this.pop();
    this.byStart.delete(window.start);
    this.recent.fill(undefined);
    this.dueAt = (this.heap[0]?.end ?? Number.NaN) - 1;
    return window;
  }

  private push(window: OpenWindow<Contents>): void {
    const { heap } = this;
    let at = heap.length;
    for (let parent = (at - 1) >> 1; at > 0 && heap[parent]!.start > window.start; parent = (at - 1) >> 1) {
      heap[at] = heap[parent]!;
      at = parent;
    }
    heap[at] = window;
  }

  private pop(): OpenWindow<Contents> {
    const { heap } = this;
    const earliest = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return earliest;
    let at = 0;
    for (let child = 1; child < heap.length; child = at * 2 + 1) {
      if (child + 1 < heap.length && heap[child + 1]!.start < heap[child]!.start) child++;
      if (heap[child]!.start >= last.start) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = last;
    return earliest;
  }
}
