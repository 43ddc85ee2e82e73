import { MillraceError } from './errors.js';

/** Passes on what a user's callback returned, unless that is a promise: nothing on the per-record path can wait. */
export function synchronous<T>(result: T): T {
  if (typeof result === 'object' && result instanceof Promise) refusePromise(result);
  return result;
}

function refusePromise(promise: Promise<unknown>): never {
  promise.catch(() => {}); // the error below is the one to report
  throw new MillraceError(
    'The callback returned a promise, but callbacks are synchronous. ' +
      'Remove `async`, and do the waiting in a source or a sink.',
  );
}
