import { MinHeap } from '../../../state/timers/min-heap.js';
import type { Bounds } from '../../shared/aggregation.js';
import type { Grid } from './bounds.js';

export interface OpenWindow<Contents> extends Bounds {
  readonly contents: Contents;
}

const RECENT_WINDOWS = 8;

/** The non-empty windows or panes of one step. Each has one due time for all its keys. */
export class OpenWindows<Contents> {
  /** The watermark that closes the earliest window. If there is none it is NaN, which no watermark reaches. */
  dueAt = Number.NaN;

  private readonly byStart = new Map<number, OpenWindow<Contents>>();
  private readonly starts = new MinHeap();
  /** A cache by the low bits of the window's number. It saves most records a `Map` lookup by a boxed number. */
  private readonly recent: (OpenWindow<Contents> | undefined)[] = new Array(RECENT_WINDOWS).fill(undefined);
  private readonly perMs: number;
  private readonly origin: number;

  constructor(
    private readonly grid: Grid,
    private readonly create: (start: number) => Contents,
  ) {
    this.perMs = 1 / grid.strideMs;
    this.origin = grid.startOf(0);
  }

  /** Returns the window that holds `at.time`, and opens it if need be. */
  holding(at: { readonly time: number }): OpenWindow<Contents> {
    const { time } = at;
    const place = ((time - this.origin) * this.perMs) & (RECENT_WINDOWS - 1);
    const recent = this.recent[place];
    if (recent !== undefined && time >= recent.start && time < recent.end) return recent;
    const window = this.startingAt(this.grid.startOf(time));
    this.recent[place] = window;
    return window;
  }

  find(start: number): OpenWindow<Contents> | undefined {
    return this.byStart.get(start);
  }

  startingAt(start: number): OpenWindow<Contents> {
    const place = ((start - this.origin) * this.perMs + 0.5) & (RECENT_WINDOWS - 1);
    const recent = this.recent[place];
    if (recent?.start === start) return recent;
    let window = this.byStart.get(start);
    if (window === undefined) {
      window = { start, end: this.grid.endOf(start), contents: this.create(start) };
      this.byStart.set(start, window);
      this.starts.push(start, 0);
      this.noteEarliest();
    }
    this.recent[place] = window;
    return window;
  }

  /** Removes and returns the earliest window, if `watermark` closes it. */
  takeDue(watermark: number): OpenWindow<Contents> | undefined {
    if (!(watermark >= this.dueAt)) return undefined;
    const window = this.byStart.get(this.starts.lowest)!;
    this.starts.pop();
    this.byStart.delete(window.start);
    this.recent.fill(undefined);
    this.noteEarliest();
    return window;
  }

  private noteEarliest(): void {
    this.dueAt = (this.byStart.get(this.starts.lowest)?.end ?? Number.NaN) - 1;
  }
}
