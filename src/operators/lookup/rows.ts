import { MillraceError } from '../../base/errors.js';

/** The `rows` of one call. They are read from the table only as the callback asks for them. */
export class Rows implements Iterable<unknown> {
  #read: (() => Iterable<unknown>) | undefined;

  constructor(read: () => Iterable<unknown>) {
    this.#read = read;
  }

  /** This is static, so that users find no such method. */
  static close(rows: Rows): void {
    rows.#read = undefined;
  }

  /** An array has been read already, so only other iterables have to end with the callback. */
  [Symbol.iterator](): Iterator<unknown> {
    const rows = this.#open()();
    return Array.isArray(rows) ? rows[Symbol.iterator]() : this.#whileOpen(rows);
  }

  *#whileOpen(rows: Iterable<unknown>): Generator<unknown> {
    for (const row of rows) {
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
