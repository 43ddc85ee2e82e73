import { MillraceError, show } from './errors.js';

export const ADD_RETURN = 'Add `return`, or leave out the braces. An object goes in brackets: (x) => ({ ... }).';

/** Passes on what a user's callback returned, unless that is a promise: nothing on the per-record path can wait. */
export function synchronous<T>(result: T): T {
  if (typeof result === 'object' && result instanceof Promise) refusePromise(result);
  return result;
}

/** Checks that a callback with any number of results returned an iterable, and returns that. */
export function resultsOf(callback: string, result: unknown): Iterable<unknown> {
  if (typeof (synchronous(result) as Iterable<unknown> | undefined)?.[Symbol.iterator] === 'function') {
    return result as Iterable<unknown>;
  }
  throw new MillraceError(`${callback} returned ${show(result)}. Return an array, which may be empty.`);
}

function refusePromise(promise: Promise<unknown>): never {
  promise.catch(() => {}); // the error below is the one to report
  throw new MillraceError(
    'The callback returned a promise, but callbacks are synchronous. ' +
      'Remove `async`, and do the waiting in mapAsync.',
  );
}
