import { checkCount, checkFunction, checkNoMore, checkOptions } from '../base/check.js';
import { type Duration, durationMs, ms } from '../base/duration.js';
import { MillraceError, show } from '../base/errors.js';
import { grouped } from '../base/figures.js';
import type { Evictor, PeriodSpec, Trigger, WindowSpec } from '../contracts/windows.js';
import { continuousTrigger, countTrigger, EVENT_TIME_TRIGGER, purgingTrigger } from '../operators/window/triggers.js';
import { calendar } from './calendar.js';
import { checkKind } from './check.js';
import type { Carries } from './types.js';

/** A way of cutting a stream of `T` into windows. */
export interface Window<in T = unknown> extends Carries<{ window: (record: T) => void }> {}

/** By default a window fires once, when the watermark reaches its end, and a record that comes later is late. */
export interface WindowOptions<T> {
  /** Keeps a window this long after its end. Each record that comes meanwhile fires it again. */
  lateness?: Duration;
  /** Also fires at the end of each such interval in which the window has changed. */
  early?: Duration;
  /** `'wall'` puts each record in the window of the time at which it is handled. */
  clock?: 'event' | 'wall';
  /** Replaces the rule that a window fires at its end. */
  trigger?: Pick<Trigger<T>, 'kind'> & { onRecord: (record: T, window: never) => unknown };
  /** A window with an evictor keeps its records, whatever its function. */
  evict?: Evictor<T>;
}

/** One record makes this many results, and may be stored as often. */
const MAX_OVERLAP = 1_000_000;

function window<T>(spec: WindowSpec): Window<T> {
  return Object.freeze(spec) as unknown as Window<T>;
}

function offsetWithin(periodMs: number, offset: Duration = '0ms'): number {
  return ((durationMs("The window's offset", offset, 'any') % periodMs) + periodMs) % periodMs;
}

/** Windows of one size that follow each other without gap or overlap. They start at the epoch plus `offset`. */
export function tumbling(size: Duration, options: { offset?: Duration } = {}): Window {
  checkOptions('tumbling', options, ['offset']);
  const sizeMs = durationMs("The window's size", size, 'positive');
  return window({ kind: 'tumbling', sizeMs, offsetMs: offsetWithin(sizeMs, options.offset) });
}

/** Windows of one size that start `every` so often, from the epoch plus `offset`. */
export function sliding(size: Duration, options: { every: Duration; offset?: Duration }): Window {
  checkOptions('sliding', options, ['every', 'offset']);
  const sizeMs = durationMs("The window's size", size, 'positive');
  const everyMs = durationMs('`every`', options.every, 'positive');
  if (sizeMs / everyMs > MAX_OVERLAP) {
    throw new MillraceError(
      `Each record would be in more than ${grouped(MAX_OVERLAP)} windows. Raise \`every\`, or lower the size.`,
    );
  }
  return window({ kind: 'sliding', sizeMs, everyMs, offsetMs: offsetWithin(everyMs, options.offset) });
}

/**
 * Windows that all begin with their period, such as `'1d'` or `calendar('day', zone)`, and end `every` so often up to
 * its end. In a calendar period, steps of `'1d'` are the zone's days.
 */
export function cumulative(period: Duration | Window, options: { every: Duration }): Window {
  checkOptions('cumulative', options, ['every']);
  const given = typeof period === 'object' ? period : tumbling(period);
  const spec = checkKind<PeriodSpec>(
    'The period',
    given,
    ['tumbling', 'calendar'],
    'a duration, or a tumbling or calendar window',
  );
  const everyMs = durationMs('`every`', options.every, 'positive');
  const sizeMs = spec.kind === 'calendar' ? spec.end(0) - spec.start(0) : spec.sizeMs;
  if (everyMs > sizeMs || sizeMs / everyMs > MAX_OVERLAP) {
    throw new MillraceError(
      `\`every\` is ${show(options.every)}. Give the period from 1 to ${grouped(MAX_OVERLAP)} steps.`,
    );
  }
  const step = spec.kind === 'calendar' && everyMs === ms('1d') ? calendar('day', spec.zone) : tumbling(options.every);
  return window({ kind: 'cumulative', period: spec, step: step as unknown as PeriodSpec });
}

/** Each record opens a window as long as the gap. A key's windows merge where they overlap or touch. */
export function session<T>(gap: Duration | ((record: T) => number)): Window<T>;
export function session<T>(gap: unknown, ...extra: unknown[]): Window<T> {
  checkNoMore('session', extra, 'Options go to the window: window(session(gap), options).');
  const length =
    typeof gap === 'function'
      ? checkFunction<(record: unknown) => number>('The gap', gap)
      : durationMs('The gap', gap, 'positive');
  return window({ kind: 'session', gap: length });
}

/** Fires after `every` records of a key, by default `size`, over its latest `size`. Its bounds count records. */
export function countWindow(size: number, options: { every?: number } = {}): Window {
  checkOptions('countWindow', options, ['every']);
  checkCount("The window's size", size);
  return window({ kind: 'count', size, every: checkCount('`every`', options.every ?? size) });
}

/** Flink's triggers. */
export const triggers = Object.freeze({
  /** The default: fires at the window's end, and for each record after that. */
  eventTime: (): Trigger => EVENT_TIME_TRIGGER,
  /** Fires each time that a window has had `count` more records. */
  count: (count: number): Trigger<unknown, number> => countTrigger(checkCount("The trigger's count", count)),
  /** Fires as the default does, and before that at every multiple of `interval`, changed or not. */
  continuous: (interval: Duration): Trigger<unknown, number> =>
    continuousTrigger(durationMs("The trigger's interval", interval, 'positive')),
  /** Empties the window each time that `trigger` fires. */
  purging: <T, State>(trigger: Trigger<T, State>): Trigger<T, State> => purgingTrigger(trigger),
});

/** Flink's evictors. They run before the window's function, or with `after` after it. */
export const evictors = Object.freeze({
  /** Keeps the records that arrived last. */
  count(count: number, options: { after?: boolean } = {}): Evictor {
    checkOptions('evictors.count', options, ['after']);
    checkCount("The evictor's count", count);
    return { ...options, keeps: (_record, { index, size }) => index >= size - count };
  },
  /** Keeps the records that are less than `span` behind the window's latest. */
  time(span: Duration, options: { after?: boolean } = {}): Evictor {
    checkOptions('evictors.time', options, ['after']);
    const spanMs = durationMs("The evictor's span", span, 'not negative');
    return { ...options, keeps: (_record, { time, latest }) => time > latest - spanMs };
  },
});
