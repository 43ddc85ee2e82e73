/** What a window step is made of, as plain data and the user's own functions. */
import { type CalendarUnit, periodFinder } from '../base/periods.js';

/** Windows whose bounds are the same for every key. */
export type AlignedSpec =
  | { readonly kind: 'tumbling'; readonly sizeMs: number; readonly offsetMs: number }
  | { readonly kind: 'sliding'; readonly sizeMs: number; readonly everyMs: number; readonly offsetMs: number }
  | {
      readonly kind: 'calendar';
      readonly unit: string;
      readonly zone: string;
      start(time: number): number;
      end(time: number): number;
    };

export interface SessionSpec {
  readonly kind: 'session';
  readonly gap: number | ((record: unknown) => unknown);
}

export interface CountSpec {
  readonly kind: 'count';
  readonly size: number;
  readonly every: number;
}

export type WindowSpec = AlignedSpec | SessionSpec | CountSpec;

export function isAligned(spec: WindowSpec): spec is AlignedSpec {
  return spec.kind !== 'session' && spec.kind !== 'count';
}

/** Its part of a signature, and so a stored format. */
export function describeWindow(spec: WindowSpec): string {
  if (spec.kind === 'tumbling') return `tumbling(${spec.sizeMs}ms, offset ${spec.offsetMs}ms)`;
  if (spec.kind === 'sliding') return `sliding(${spec.sizeMs}ms, every ${spec.everyMs}ms, offset ${spec.offsetMs}ms)`;
  if (spec.kind === 'calendar') return `calendar(${spec.unit}, ${spec.zone})`;
  if (spec.kind === 'count') return `countWindow(${spec.size}, every ${spec.every})`;
  return `session(${typeof spec.gap === 'number' ? `${spec.gap}ms` : 'a function'})`;
}

/** Reads back what `describeWindow` has written. Undefined for sessions and count windows, which have no fixed bounds. */
export function alignedSpecOf(window: string): AlignedSpec | undefined {
  const [, unit, zone] = /^calendar\((\w+), (.*)\)$/.exec(window) ?? [];
  if (unit !== undefined && zone !== undefined) {
    let find: ReturnType<typeof periodFinder> | undefined;
    // Making one loads Temporal, which a mere list of steps can do without.
    const periodOf: NonNullable<typeof find> = (time) => {
      find ??= periodFinder(unit as CalendarUnit, zone);
      return find(time);
    };
    return { kind: 'calendar', unit, zone, start: (time) => periodOf(time).start, end: (time) => periodOf(time).end };
  }
  const [, size, every, offset] =
    /^(?:tumbling|sliding)\((\S+)ms,(?: every (\S+)ms,)? offset (\S+)ms\)$/.exec(window) ?? [];
  if (size === undefined) return undefined;
  const sizes = { sizeMs: Number(size), offsetMs: Number(offset) };
  return every === undefined ? { kind: 'tumbling', ...sizes } : { kind: 'sliding', ...sizes, everyMs: Number(every) };
}

/** To purge is to empty the window. It stays open, and keeps the trigger's state. */
export type TriggerAction = 'fire' | 'purge' | 'fire-and-purge' | undefined;

/** One key's window `[start, end)`, as its trigger sees it. It is valid only during the call. */
export interface TriggerContext<State> {
  readonly start: number;
  readonly end: number;
  /** The time of the record or timer. */
  readonly time: number;
  readonly watermark: number;
  /** The trigger's own plain data. It is stored with the window. */
  state: State | undefined;
  /** Calls `onTimer` when the watermark reaches `at`, if the window is still open then. */
  setTimer(at: number): void;
  clearTimer(at: number): void;
}

/** Decides when a window gives results. */
export interface Trigger<in T = unknown, State = unknown> {
  /** Names the form of its state. A checkpoint is restored only into a trigger of the same kind. */
  readonly kind: string;
  /** Called once the record is in the window. */
  onRecord: (record: T, window: TriggerContext<State>) => TriggerAction;
  /** Called for each of its timers, and when the window is about to be discarded. */
  onTimer?(window: TriggerContext<State>): TriggerAction;
  /** Sessions need it. It is given the states of those that merged into `window`, which has no state or timer yet. */
  onMerge?(states: readonly State[], window: TriggerContext<State>): void;
}

/** Removes records from a window for good, each time that it fires. */
export interface Evictor<in T = unknown> {
  /** Evict after the window's function has run, instead of before. */
  readonly after?: boolean;
  /** `index` counts in order of arrival, and `latest` is the highest time in the window. */
  keeps: (record: T, place: { index: number; size: number; time: number; latest: number }) => boolean;
}
