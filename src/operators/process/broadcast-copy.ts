import type { Scalar } from '../../core/key.js';
import type { TableChange } from '../../core/plan.js';

/** One worker's copy of a whole table, in memory. */
export class BroadcastCopy {
  readonly #key: readonly string[];
  readonly #byKey = new Map<string, unknown>();
  #rows: readonly unknown[] | undefined;

  constructor(key: readonly string[]) {
    this.#key = key;
  }

  /** In an order that follows from their keys alone, so it is the same on every worker and after a restart. */
  get rows(): readonly unknown[] {
    this.#rows ??= [...this.#byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    return this.#rows;
  }

  get(...key: Scalar[]): unknown {
    return this.#byKey.get(nameOf(key));
  }

  /** Static, so that users who are handed a copy find no way to change it. */
  static apply(copy: BroadcastCopy, { before, after }: TableChange): void {
    const row = after ?? before;
    const name = nameOf(copy.#key.map((field) => (row as Record<string, Scalar>)[field]!));
    if (after === undefined) copy.#byKey.delete(name);
    else copy.#byKey.set(name, row);
    copy.#rows = undefined;
  }
}

function nameOf(key: readonly Scalar[]): string {
  let name = '';
  for (const field of key) name += typeof field === 'string' ? JSON.stringify(field) : `${typeof field} ${field},`;
  return name;
}
