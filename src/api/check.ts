/** Checks of what the types already say, for programs that no type checker has seen. */
import { resolve } from 'node:path';
import { MillraceError, show } from '../core/errors.js';
import { type Accessor, type ClockName, hasTime, type Order, type Step, timeOriginsOf } from '../core/plan.js';

export function checkFunction<F>(name: string, value: unknown): F {
  if (typeof value !== 'function') throw new MillraceError(`${name} is ${show(value)}. Give it a function.`);
  return value as F;
}

export function checkAccessor(name: string, value: unknown): Accessor {
  if (typeof value === 'string' || typeof value === 'function') return value as Accessor;
  throw new MillraceError(`${name} is ${show(value)}. Give it a field's name, or a function of the record.`);
}

/** `what` ends the sentence "Give it ...". */
export function checkKind<Spec>(name: string, value: unknown, kinds: readonly string[], what: string): Spec {
  const kind = (value as { kind?: unknown } | undefined)?.kind;
  if (typeof kind === 'string' && kinds.includes(kind)) return value as Spec;
  throw new MillraceError(`${name} is ${show(value)}. Give it ${what}.`);
}

/** An option that is misspelt, or that this release lacks, must not be ignored in silence. */
export function checkOptions(name: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    throw new MillraceError(`The options of ${name} are ${show(options)}. Give them as an object.`);
  }
  const unknown = Object.keys(options).find((option) => !known.includes(option));
  if (unknown === undefined) return;
  const rest = known.length === 0 ? 'It takes none.' : `Its options are: ${known.join(', ')}.`;
  throw new MillraceError(`${name} has no option ${show(unknown)}. ${rest}`);
}

export function checkCount(name: string, value: unknown, least: number = 1): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number;
  throw new MillraceError(`${name} is ${show(value)}. Give it a whole number, ${least} or more.`);
}

/** Returns it as an absolute path. `what` ends the sentence "Give it ...". */
export function checkPath(name: string, value: unknown, what: string): string {
  if (typeof value === 'string' && value !== '') return resolve(value);
  throw new MillraceError(`${name} is ${show(value)}. Give it ${what}.`);
}

/** The first choice is the default. */
export function checkChoice<const Choice>(name: string, value: unknown, choices: readonly Choice[]): Choice {
  if (value === undefined) return choices[0]!;
  if (choices.includes(value as Choice)) return value as Choice;
  throw new MillraceError(`${name} is ${show(value)}. Give it ${choices.map(show).join(' or ')}.`);
}

export function checkOrder(order: unknown): Order {
  return checkChoice('`order`', order, ['arrival', 'event']);
}

export function checkKeyFields(method: string, fields: readonly string[]): readonly string[] {
  if (
    fields.length > 0 &&
    fields.every((field) => typeof field === 'string') &&
    new Set(fields).size === fields.length
  ) {
    return fields;
  }
  throw new MillraceError(
    `${method} was given ${show(fields)}. Name one or more fields, each once. To key by a computed value or a constant, add it with map before keyBy.`,
  );
}

export function checkClock(clock: unknown): ClockName {
  return checkChoice('`clock`', clock, ['event', 'wall']);
}

/** `what` begins the sentence "... needs event time". */
export function checkTimed(what: string, step: Step, otherwise: string = ''): void {
  const untimed = timeOriginsOf(step).find((origin) => !hasTime(origin));
  if (untimed === undefined) return;
  const advice =
    untimed.kind === 'source' ? ` Name the field that holds it: flow.from(id, source, { time: 'at' }).` : '';
  throw new MillraceError(`${what} needs event time, and ${show(untimed.id)} has none.${advice}${otherwise}`);
}
