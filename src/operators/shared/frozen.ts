/** Gives callbacks frozen values, so that a simulation catches one that changes them. */
import type { Freeze } from '../../plan/descriptor.js';

export function onFrozen(fn: (a: unknown, b: unknown) => unknown, freeze: Freeze): typeof fn {
  return (a, b) => fn(freeze(a), freeze(b));
}

export function frozenItems(items: Iterable<unknown>, freeze: Freeze): Iterable<unknown> {
  return {
    *[Symbol.iterator]() {
      for (const item of items) yield freeze(item);
    },
  };
}
