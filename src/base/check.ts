/** Checks of what the types already say, for programs that no type checker has seen. */
import { resolve } from 'node:path';
import { MillraceError, show } from './errors.js';

export function checkFunction<F>(name: string, value: unknown): F {
  if (typeof value !== 'function') throw new MillraceError(`${name} is ${show(value)}. Give it a function.`);
  return value as F;
}

/** An option that is misspelt, or that this release lacks, must not be ignored in silence. */
export function checkOptions(name: string, options: unknown, known: readonly string[]): void {
  const rest = known.length === 0 ? 'It takes none.' : `Its options are: ${known.join(', ')}.`;
  if (options instanceof Promise) throw new MillraceError(`The options of ${name} are a promise. Await it first.`);
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    // A string in this place is often a URL with a password.
    const shown = typeof options === 'string' ? 'a string' : Array.isArray(options) ? 'an array' : show(options);
    throw new MillraceError(`The options of ${name} are ${shown}. Give them as an object. ${rest}`);
  }
  const unknown = Object.keys(options).find((option) => !known.includes(option));
  if (unknown !== undefined) throw new MillraceError(`${name} has no option ${show(unknown)}. ${rest}`);
}

/** `extra` are the arguments after those that the function `name` takes. */
export function checkNoMore(name: string, extra: readonly unknown[], advice: string): void {
  if (extra.some((argument) => argument !== undefined)) {
    throw new MillraceError(`${name} was given too many arguments. ${advice}`);
  }
}

export function checkCount(name: string, value: unknown, least: number = 1): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number;
  throw new MillraceError(`${name} is ${show(value)}. Give it a whole number, ${least} or more.`);
}

/** Returns `value` as an absolute path. `what` ends the sentence "Give it ...". */
export function checkPath(name: string, value: unknown, what: string): string {
  // A URL is not shown, as it may hold a password.
  if (typeof value === 'string' && /^\w{2,}:\/\//.test(value))
    throw new MillraceError(`${name} is a URL. Give it ${what}.`);
  if (typeof value === 'string' && value !== '') return resolve(value);
  throw new MillraceError(`${name} is ${show(value)}. Give it ${what}.`);
}

/** The first choice is the default. */
export function checkChoice<const Choice>(name: string, value: unknown, choices: readonly Choice[]): Choice {
  if (value === undefined) return choices[0]!;
  if (choices.includes(value as Choice)) return value as Choice;
  throw new MillraceError(`${name} is ${show(value)}. Give it ${choices.map(show).join(' or ')}.`);
}
