import { MillraceError } from '../../base/errors.js';

/** The `rows` of one call. They are read from the table only as the callback asks for them. */
export class Rows implements Iterable<unknown> {
  #read: (() => Iterable<unknown>) | undefined;

  constructor(read: () => Iterable<unknown>) {
    this.#read = read;
  }

  /** This is static so that users do not find the method on their `rows`. */
  static close(rows: Rows): void {
    rows.#read = undefined;
  }

  *[Symbol.iterator](): Generator<unknown> {
    for (const row of this.#open()()) {
      yield row;
      this.#open();
    }
  }

  #open(): () => Iterable<unknown> {
    if (this.#read !== undefined) return this.#read;
    throw new MillraceError(
      "A lookup's rows can be read only during its callback. To keep them, copy them: [...rows].",
    );
  }
}
