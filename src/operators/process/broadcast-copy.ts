import { MillraceError, show } from '../../base/errors.js';
import { kindOf } from '../../data/codec/kind.js';
import { copyValue } from '../../data/rows/copy.js';
import type { Scalar } from '../../data/stored/key.js';
import { describeKeyTypes, isSpeltOtherwise, keyTypeOf } from '../../data/stored/key-types.js';

/** One worker's copy of a whole table, in memory. */
export class BroadcastCopy {
  readonly #key: readonly string[];
  readonly #byKey = new Map<string, unknown>();
  readonly #keyTypes: number[];
  #rows: readonly unknown[] | undefined;

  constructor(key: readonly string[]) {
    this.#key = key;
    this.#keyTypes = key.map(() => 0);
  }

  /** The rows are sorted by key, so their order is the same on every worker and after a restart. */
  get rows(): readonly unknown[] {
    this.#rows ??= [...this.#byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    return this.#rows;
  }

  get(...key: Scalar[]): unknown {
    const row = this.#byKey.get(nameOf(key));
    if (row === undefined) this.#checkTypes(key);
    return copyValue(row);
  }

  /** These are static, so that users who are handed a copy find no way to change it. */
  static nameOf(copy: BroadcastCopy, row: unknown): string {
    const key = copy.#key.map((field) => (row as Record<string, Scalar>)[field]!);
    for (const [i, value] of key.entries()) copy.#keyTypes[i]! |= keyTypeOf(value);
    return nameOf(key);
  }

  /** Sets the row of that name, or removes it if `row` is undefined. */
  static put(copy: BroadcastCopy, name: string, row: unknown): void {
    if (row === undefined) copy.#byKey.delete(name);
    else copy.#byKey.set(name, frozen(row));
    copy.#rows = undefined;
  }

  #checkTypes(key: readonly Scalar[]): void {
    for (const [i, types] of this.#keyTypes.entries()) {
      if (!isSpeltOtherwise(keyTypeOf(key[i]), types)) continue;
      throw new MillraceError(
        `A broadcast table was asked for ${show(key[i])}, but its key field ${show(this.#key[i])} holds ` +
          `${describeKeyTypes(types)}. Keys of different types never match. Convert the argument of get.`,
      );
    }
  }
}

function nameOf(key: readonly Scalar[]): string {
  let name = '';
  for (const field of key) name += typeof field === 'string' ? JSON.stringify(field) : `${typeof field} ${field},`;
  return name;
}

/** `rows` gives every callback the same objects, since copying a table for each would cost too much. */
function frozen(value: unknown): unknown {
  const kind = typeof value === 'object' && value !== null && !Object.isFrozen(value) ? kindOf(value) : undefined;
  if (kind === 'object' || kind === 'array') Object.values(Object.freeze(value as object)).forEach(frozen);
  return value;
}
