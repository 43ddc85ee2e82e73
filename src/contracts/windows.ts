/** Windows whose bounds are the same for every key. */
export type AlignedSpec =
  | PeriodSpec
  | { readonly kind: 'sliding'; readonly sizeMs: number; readonly everyMs: number; readonly offsetMs: number }
  | { readonly kind: 'cumulative'; readonly period: PeriodSpec; readonly step: PeriodSpec };

/** Windows without gap or overlap. */
export type PeriodSpec =
  | { readonly kind: 'tumbling'; readonly sizeMs: number; readonly offsetMs: number }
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
  /** Session windows need this. It gets the states of those merged into `window`, which has no state or timer yet. */
  onMerge?(states: readonly State[], window: TriggerContext<State>): void;
}

/** Removes records from a window for good, each time that it fires. */
export interface Evictor<in T = unknown> {
  /** Evict after the window's function has run, instead of before. */
  readonly after?: boolean;
  /** `index` counts in order of arrival, and `latest` is the highest time in the window. */
  keeps: (record: T, place: { index: number; size: number; time: number; latest: number }) => boolean;
}
