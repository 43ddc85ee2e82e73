/** The built-in triggers, written as a user would write them. */
import type { Trigger, TriggerAction, TriggerContext } from '../../contracts/windows.js';

/** Fires at the window's end, and for each record that comes after it. */
function untilEnd(window: TriggerContext<unknown>): TriggerAction {
  if (window.end - 1 <= window.watermark) return 'fire';
  window.setTimer(window.end - 1);
  return undefined;
}

export const EVENT_TIME_TRIGGER: Trigger = Object.freeze({
  kind: 'event time',
  onRecord: (_record, window) => untilEnd(window),
  onTimer: (window) => (window.time === window.end - 1 ? 'fire' : undefined),
  onMerge() {},
} satisfies Trigger);

export function countTrigger(count: number): Trigger<unknown, number> {
  return {
    kind: 'count',
    onRecord(_record, window) {
      const seen = (window.state ?? 0) + 1;
      window.state = seen >= count ? undefined : seen;
      return seen >= count ? 'fire' : undefined;
    },
    onMerge(counts, window) {
      window.state = counts.reduce((sum, seen) => sum + seen, 0);
    },
  };
}

/** Sets the timer of the next early firing. Its time is the state of the continuous and early triggers. */
function fireNextAt(window: TriggerContext<number>, at: number): void {
  window.state = Math.min(at, window.end - 1);
  window.setTimer(window.state);
}

function keepEarliest(times: readonly number[], window: TriggerContext<number>): void {
  if (times.length > 0) fireNextAt(window, Math.min(...times));
}

export function continuousTrigger(intervalMs: number): Trigger<unknown, number> {
  return {
    kind: 'continuous',
    onRecord(_record, window) {
      const action = untilEnd(window);
      const { time } = window;
      // `%` takes the sign of the time, as it does in Flink.
      if (action === undefined && window.state === undefined)
        fireNextAt(window, time - (time % intervalMs) + intervalMs);
      return action;
    },
    onTimer(window) {
      if (window.time === window.end - 1) return 'fire';
      if (window.time !== window.state) return undefined;
      fireNextAt(window, window.time + intervalMs);
      return 'fire';
    },
    onMerge: keepEarliest,
  };
}

export type EarlyTrigger = Trigger<unknown, number> & { readonly intervalMs: number };

/** Returns the end of the interval in which a record of that time changes its window. */
export function earlyFiringAfter(time: number, watermark: number, intervalMs: number): number {
  return (Math.floor(Math.max(time, watermark + 1) / intervalMs) + 1) * intervalMs - 1;
}

/** Fires as the event-time trigger does, and also at the end of each interval in which the window has changed. */
export function earlyTrigger(intervalMs: number): EarlyTrigger {
  return {
    kind: 'early',
    intervalMs,
    onRecord(_record, window) {
      const action = untilEnd(window);
      if (action === undefined && window.state === undefined)
        fireNextAt(window, earlyFiringAfter(window.time, window.watermark, intervalMs));
      return action;
    },
    onTimer(window) {
      if (window.time !== window.state && window.time !== window.end - 1) return undefined;
      window.state = undefined;
      return 'fire';
    },
    onMerge: keepEarliest,
  };
}

export function purgingTrigger<T, State>(trigger: Trigger<T, State>): Trigger<T, State> {
  const purging = (action: TriggerAction): TriggerAction => (action === 'fire' ? 'fire-and-purge' : action);
  return {
    kind: trigger.kind,
    onRecord: (record, window) => purging(trigger.onRecord(record, window)),
    onTimer: (window) => purging(trigger.onTimer?.(window)),
    onMerge: trigger.onMerge?.bind(trigger),
  };
}
