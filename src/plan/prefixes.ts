import { MillraceError, show } from '../base/errors.js';
import { type Key, KeyReader, type Scalar } from '../data/stored/key.js';
import type { OperatorStep } from './logical.js';

/** The leading fields of a table's key. */
export interface Prefix {
  readonly values: readonly Scalar[];
  /** Set if the values are enough to pick the partition. It is valid until the next prefix is read. */
  readonly key: Key | undefined;
}

/** Reads the keys and prefixes that a host asks a table for. */
export class Prefixes {
  /** One reader for each length of prefix. */
  private readonly readers: KeyReader[] = [];

  constructor(private readonly table: OperatorStep) {}

  /** A key may have extra fields, as a row does. A prefix may not: they would look like filters and be ignored. */
  of(given: unknown, kind: 'key' | 'prefix'): Prefix {
    const { id, key, spreadBy = key.length } = this.table;
    const fields = given as Record<string, Scalar>;
    const names = typeof given === 'object' && given !== null ? Object.keys(given) : undefined;
    const leading = kind === 'key' ? key : key.slice(0, names?.length);
    if (names === undefined || (kind === 'prefix' && !names.every((name) => leading.includes(name)))) {
      const wanted = kind === 'key' ? 'the fields' : 'none, some of the first, or all of the fields';
      throw new MillraceError(`The ${kind} is ${show(given)}. Give it an object with ${wanted} ${show(key)}.`, {
        step: id,
      });
    }
    this.readers[leading.length] ??= new KeyReader(leading, { spreadBy });
    const reader = this.readers[leading.length]!;
    if (!reader.read(fields)) {
      const problem = `The ${kind} is ${show(reader.pick(fields))}. Give each field a string, number, bigint or boolean.`;
      throw new MillraceError(problem, { step: id });
    }
    reader.key.hash = reader.hash();
    return { values: leading.map((name) => fields[name]!), key: leading.length >= spreadBy ? reader.key : undefined };
  }
}
