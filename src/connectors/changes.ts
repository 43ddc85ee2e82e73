/** What the sinks share to keep a copy of a table. */
import { MillraceError, show } from '../base/errors.js';
import type { RowChange } from '../contracts/connector.js';

export function isDeletion(change: unknown): boolean {
  return (change as RowChange)._kind === '-D';
}

export function withoutKind({ _kind, ...row }: RowChange): object {
  return row;
}

export function keyValuesOf(change: RowChange, key: readonly string[]): unknown[] {
  return key.map((name) => {
    const value = (change as unknown as Record<string, unknown>)[name];
    if (value !== undefined) return value;
    throw new MillraceError(`The row has no field ${show(name)}, which is of its table's key. Give the sink \`key\`.`);
  });
}

/** The order of a key's fields does not matter. */
export function isSameKey(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((name) => other.includes(name));
}
