/** `mapAsync` and `mapAsyncBatch`: their options, and the timeouts and retries around the user's function. */

import { backoffMs } from '../../base/async/backoff.js';
import { checkChoice, checkCount, checkFunction, checkOptions } from '../../base/check.js';
import { durationMs, MAX_TIMER_MS } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { copyValue } from '../../data/rows/copy.js';
import type { AsyncStep, Route } from '../../plan/logical.js';
import type { AsyncBatchOptions } from '../async.js';

const NAMES = ['concurrency', 'timeout', 'retries', 'retryDelay', 'ordered'];
const MAX_RETRY_DELAY_MS = 30_000;

type Call = (input: unknown, signal: AbortSignal) => unknown;
type Attempt = (signal: AbortSignal) => unknown;

interface RetryPolicy {
  readonly timeoutMs: number;
  readonly retries: number;
  readonly retryDelayMs: number;
}

export function asyncStep(
  method: 'mapAsync' | 'mapAsyncBatch',
  place: { readonly id: string; readonly inputs: readonly Route[] },
  given: unknown,
  options: AsyncBatchOptions,
): AsyncStep {
  const isBatched = method === 'mapAsyncBatch';
  const fn = checkFunction<Call>(`The second argument of ${method}`, given);
  checkOptions(method, options, isBatched ? [...NAMES, 'size'] : NAMES);
  const policy = {
    timeoutMs: Math.min(durationMs('`timeout`', options.timeout, 'positive'), MAX_TIMER_MS),
    retries: checkCount('`retries`', options.retries ?? 0, 0),
    retryDelayMs: durationMs('`retryDelay`', options.retryDelay ?? '100ms', 'not negative'),
  };
  return {
    kind: 'async',
    ...place,
    concurrency: checkCount('`concurrency`', options.concurrency),
    recordsPerCall: isBatched ? checkCount('`size`', options.size) : 1,
    isOrdered: checkChoice('`ordered`', options.ordered, [true, false]),
    async call(records, stop) {
      // The function may change its records, which a retry or a checkpoint must not see.
      const attempt: Attempt = (signal) => fn(isBatched ? records.map(copyValue) : copyValue(records[0]), signal);
      const result = await withRetries(attempt, policy, stop);
      if (!isBatched) return [result];
      if (Array.isArray(result) && result.length === records.length) return result;
      const found = Array.isArray(result) ? `${result.length} results` : show(result);
      throw new MillraceError(
        `The function gave ${found} for ${records.length} records. Give an array with a result for each, in their order.`,
      );
    },
  };
}

async function withRetries(attempt: Attempt, policy: RetryPolicy, stop: AbortSignal): Promise<unknown> {
  const { timeoutMs, retries, retryDelayMs } = policy;
  for (let retry = 0; ; retry++) {
    try {
      return await withTimeout(attempt, timeoutMs, stop);
    } catch (error) {
      if (retry === retries || stop.aborted) throw error;
    }
    const delayMs = backoffMs({ firstMs: retryDelayMs, maxMs: Math.max(retryDelayMs, MAX_RETRY_DELAY_MS) }, retry);
    await pause(Math.min(delayMs, MAX_TIMER_MS), stop);
    stop.throwIfAborted();
  }
}

function pause(durationMs: number, stop: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      listenersOf(stop).delete(end);
      resolve();
    };
    const timer = setTimeout(end, durationMs);
    listenersOf(stop).add(end);
  });
}

/** Settles in time even if `attempt` ignores its signal. */
async function withTimeout(attempt: Attempt, timeoutMs: number, stop: AbortSignal): Promise<unknown> {
  const own = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let lastChance: NodeJS.Immediate | undefined;
  let giveUp!: () => void;
  try {
    return await new Promise((resolve, reject) => {
      giveUp = (): void => {
        const advice = 'Check the service, or raise `timeout` or `retries`.';
        const reason = stop.reason ?? new DOMException(`No answer came in ${timeoutMs} ms. ${advice}`, 'TimeoutError');
        reject(reason);
        own.abort(reason);
      };
      listenersOf(stop).add(giveUp);
      // After a busy spell an answer may be waiting in a socket. Node reads it between the timer and the immediate.
      timer = setTimeout(() => {
        lastChance = setImmediate(giveUp);
      }, timeoutMs);
      Promise.resolve(attempt(own.signal)).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    clearImmediate(lastChance);
    listenersOf(stop).delete(giveUp);
  }
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/** Returns the signal's abort listeners. A signal's own list is searched at each change, which a `Set` avoids. */
function listenersOf(stop: AbortSignal): Set<() => void> {
  const known = listeners.get(stop);
  if (known !== undefined) return known;
  const added = new Set<() => void>();
  listeners.set(stop, added);
  stop.addEventListener('abort', () => {
    for (const listener of added) listener();
  });
  return added;
}
