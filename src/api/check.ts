/** Checks of what a job's builder is given. */

import { ADD_RETURN } from '../base/callback.js';
import { checkChoice, checkFunction } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import { generate } from '../base/generate.js';
import {
  type Accessor,
  type ClockName,
  hasTime,
  type LogicalStep,
  type Order,
  timeOriginsOf,
} from '../plan/logical.js';

export function checkAccessor(name: string, value: unknown): Accessor {
  if (typeof value === 'string') return value;
  if (typeof value === 'function') return value as Accessor;
  throw new MillraceError(`${name} is ${show(value)}. Give it a field's name, or a function of the record.`);
}

/** `what` ends the sentence "Give it ...". */
export function checkKind<Spec>(name: string, value: unknown, kinds: readonly string[], what: string): Spec {
  const kind = (value as { kind?: unknown } | undefined)?.kind;
  if (typeof kind === 'string' && kinds.includes(kind)) return value as Spec;
  throw new MillraceError(`${name} is ${show(value)}. Give it ${what}.`);
}

/** Checks that the value is an object of named specs, and not an array or a single spec. */
export function checkNamed<Named>(name: string, value: Named, example: string): Named {
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  if (isObject && typeof (value as { kind?: unknown }).kind !== 'string') return value;
  throw new MillraceError(`${name} ${show(value)}. Name each one: ${example}.`);
}

export function checkOrder(order: unknown): Order {
  return checkChoice('`order`', order, ['arrival', 'event']);
}

export function checkClock(clock: unknown): ClockName {
  return checkChoice('`clock`', clock, ['event', 'wall']);
}

/** `what` begins the sentence "... needs event time". */
export function checkTimed(what: string, step: LogicalStep, otherwise: string = ''): void {
  const untimed = timeOriginsOf(step).find((origin) => !hasTime(origin));
  if (untimed === undefined) return;
  const advice =
    untimed.kind === 'source' ? ` Name the field that holds it: flow.from(id, source, { time: 'at' }).` : '';
  throw new MillraceError(`${what} needs event time, and ${show(untimed.id)} has none.${advice}${otherwise}`);
}

/**
 * For a callback of up to two arguments whose missing result would pass for an answer: `(order) => { order.cents > 0 }`
 * would drop every record in silence. It may return `undefined` only when its first argument is `undefined` too.
 */
export function checkReturning<F>(name: string, value: unknown, meant: string = 'For no value, return null.'): F {
  const refuse = (): never => {
    throw new MillraceError(`${name} returns nothing. ${ADD_RETURN} ${meant}`);
  };
  // Each callback gets a generated wrapper of its own, so that V8 can inline both.
  return generate(
    { callback: checkFunction(name, value), refuse },
    `return function checked(first, second) {
      const result = callback.call(this, first, second);
      return result === undefined && first !== undefined ? refuse() : result;
    };`,
  );
}

export function checkPredicate<F>(name: string, value: unknown): F {
  return checkReturning(name, value, 'To test a field that may be missing, return Boolean(field).');
}
