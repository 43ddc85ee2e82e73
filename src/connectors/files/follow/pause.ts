import { setTimeout as delay } from 'node:timers/promises';

const running = new WeakMap<AbortSignal, Map<number, Promise<void>>>();

/**
 * Waits for at most `timeMs`, and throws once the signal is aborted. Those who ask for the same time share a timer,
 * so a hundred idle files wake the thread once and put one listener on the signal.
 */
export function pause(timeMs: number, signal: AbortSignal): Promise<void> {
  const timers = running.get(signal) ?? new Map<number, Promise<void>>();
  running.set(signal, timers);
  const timer = timers.get(timeMs) ?? delay(timeMs, undefined, { signal }).finally(() => timers.delete(timeMs));
  timers.set(timeMs, timer);
  return timer;
}
