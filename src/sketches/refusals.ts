/** The refusals that the sketches share. `name` is that of the class. */
import { types } from 'node:util';
import { MillraceError, show } from '../base/errors.js';

export function checkError(name: string, error: unknown, least: number, most: number): void {
  if (typeof error === 'number' && error >= least && error <= most) return;
  throw new MillraceError(`The \`error\` of a ${name} is ${show(error)}. Give it a number from ${least} to ${most}.`);
}

export function checkIds(name: string, ids: unknown): void {
  if (typeof ids === 'object' && ids !== null && Symbol.iterator in ids) return;
  throw new MillraceError(
    `The ids of a new ${name} are ${show(ids)}. Give it an array or another iterable, or nothing.`,
  );
}

export function checkBytes(name: string, bytes: unknown): void {
  if (types.isUint8Array(bytes)) return;
  throw new MillraceError(`The argument of ${name}.fromBytes is ${show(bytes)}. Give it a Uint8Array.`);
}

export function notAnother(name: string, method: string, other: unknown): MillraceError {
  return new MillraceError(`The argument of a ${name}'s ${method} is ${show(other)}. Give it another ${name}.`);
}

/** `reason` follows a colon. */
export function unreadable(name: string, reason: string): MillraceError {
  return new MillraceError(
    `These bytes are not a ${name}: ${reason}. Give ${name}.fromBytes the whole of what a ${name}'s toBytes returned.`,
  );
}
