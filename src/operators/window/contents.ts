import { synchronous } from '../../base/callback.js';
import type { Evictor } from '../../contracts/windows.js';
import { type Key, KeyExtender } from '../../data/stored/key.js';
import type { OperatorContext } from '../../plan/operator.js';
import { ChunkedLists, type Visit } from '../../state/collections/chunked-lists.js';
import type { Accumulator, Bounds, RowWindow } from '../shared/aggregation.js';
import type { CompiledFunction, Incremental } from './window-function.js';

/** One key's window, as it is stored. */
export interface LiveWindow extends Bounds {
  timers: number[];
  trigger: unknown;
  /** An accumulator, or the names of the lists that hold its records. Undefined while it is empty. */
  contents: unknown[] | undefined;
  /** Whether the window has emitted an upsert that is still owed to the steps that take only its last result. */
  isOwed?: boolean;
}

/** The windows that share one row: all of a key's sessions, or else just one. */
export interface WindowRow {
  readonly key: Key;
  readonly windows: LiveWindow[];
}

/** How a window holds what has been added to it. */
export interface Contents {
  add(row: WindowRow, window: LiveWindow, record: unknown, side: number): void;
  merge(a: unknown[], b: unknown[]): unknown[];
  /** Emits the window's result. The window must not be empty. */
  fire(row: WindowRow, window: LiveWindow, result: RowWindow): void;
  purge(row: WindowRow, window: LiveWindow): void;
}

export class Accumulated implements Contents {
  constructor(private readonly fn: Incremental) {}

  add(_row: WindowRow, window: LiveWindow, record: unknown): void {
    window.contents = this.fn.add(window.contents, record);
  }

  merge(a: Accumulator, b: Accumulator): Accumulator {
    return this.fn.merge(a, b);
  }

  fire(_row: WindowRow, window: LiveWindow, result: RowWindow): void {
    this.fn.emit(window.contents!, result);
  }

  purge(_row: WindowRow, window: LiveWindow): void {
    window.contents = undefined;
  }
}

/** Keeps the records, stamped with their times. Merging sessions joins their list numbers, and moves no record. */
export class Buffered implements Contents {
  private readonly lists: ChunkedLists;
  private readonly listKeys = new KeyExtender();

  constructor(
    private readonly fn: CompiledFunction,
    private readonly evictor: Evictor | undefined,
    private readonly context: OperatorContext,
  ) {
    this.lists = new ChunkedLists(context.state, '#records');
  }

  add(row: WindowRow, window: LiveWindow, record: unknown, side: number): void {
    // No other window of the row holds this time, so no other has a list of this name.
    window.contents ??= [String(this.context.cursor.time)];
    const key = this.listKeys.of(row.key, window.contents.at(-1));
    this.lists.push(key, this.context.cursor.time, this.fn.itemOf(record, side));
  }

  merge(a: unknown[], b: unknown[]): unknown[] {
    return [...a, ...b];
  }

  fire(row: WindowRow, window: LiveWindow, result: RowWindow): void {
    const { evictor } = this;
    if (evictor !== undefined && !evictor.after) this.evict(evictor, row, window);
    this.fn.emitAll((side) => this.items(row, window, side), result);
    if (evictor?.after) this.evict(evictor, row, window);
  }

  purge(row: WindowRow, window: LiveWindow): void {
    for (const list of window.contents ?? []) this.lists.clear(this.listKeys.of(row.key, list));
    window.contents = undefined;
  }

  private *items(row: WindowRow, window: LiveWindow, side: number | undefined): Generator<unknown> {
    // User code may run two of these iterators at once, so each needs a key of its own.
    const listKeys = new KeyExtender();
    for (const list of window.contents ?? []) yield* this.lists.values(listKeys.of(row.key, list), Number.NaN, side);
  }

  private evict(evictor: Evictor, row: WindowRow, window: LiveWindow): void {
    const { lists, listKeys, fn } = this;
    const place = { index: 0, size: 0, time: 0, latest: -Infinity };
    const scan = (list: unknown, visit: Visit): number =>
      lists.scan(listKeys.of(row.key, list), -Infinity, Infinity, visit);
    const measure: Visit = ({ stamp }) => {
      place.size++;
      place.latest = Math.max(place.latest, stamp);
    };
    const judge: Visit = (item) => {
      const itsPlace = { ...place, index: place.index++, time: item.stamp };
      if (!synchronous(evictor.keeps(fn.recordOf(item.value()), itsPlace))) item.remove();
    };
    for (const list of window.contents!) scan(list, measure);
    const left = window.contents!.filter((list) => scan(list, judge) >= 0);
    window.contents = left.length > 0 ? left : undefined;
  }
}
