/** Reads the options of WITH, of a hint and of SET. A message shows a value only where the caller has named its choices. */
import { MillraceError } from '../../base/errors.js';
import { measuredMs } from '../../connectors/paimon/format/options.js';
import { type Place, refuse, SqlError, unknown } from '../errors.js';
import type { Option } from '../syntax/tree.js';

export class Options {
  /** Of two options with one key the later wins, so that a hint overrides its table. */
  readonly #all: ReadonlyMap<string, Option>;

  constructor(
    list: readonly Option[],
    readonly at: Place,
  ) {
    this.#all = new Map(list.map((option) => [option.key, option]));
  }

  get list(): Option[] {
    return [...this.#all.values()];
  }

  /** Refuses any other key. */
  only(known: readonly string[]): this {
    for (const { key, at } of this.list) if (!known.includes(key)) unknown(at, 'option', key, known);
    return this;
  }

  text(key: string): string | undefined {
    return this.#all.get(key)?.value;
  }

  required(key: string): string {
    return this.text(key) || this.refuse(key, 'is needed here.');
  }

  /** The first choice is the default. */
  choice<const Choice extends string>(key: string, choices: readonly Choice[]): Choice {
    const text = this.text(key)?.toLowerCase() ?? choices[0]!.toLowerCase();
    const found = choices.find((choice) => choice.toLowerCase() === text);
    return found ?? this.refuse(key, `must be ${choices.map((choice) => `'${choice}'`).join(' or ')}.`);
  }

  flag(key: string): boolean | undefined {
    return this.#all.has(key) ? this.choice(key, ['true', 'false']) === 'true' : undefined;
  }

  count(key: string): number {
    const text = this.required(key);
    return /^\d{1,15}$/.test(text) ? Number(text) : this.refuse(key, 'must be a whole number.');
  }

  duration(key: string): `${number}ms` | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    return `${measuredMs(text) ?? this.refuse(key, "must be a duration such as '30 s', '10 min' or '7 d'.")}ms`;
  }

  /** `problem` continues "The option 'key' …". */
  refuse(key: string, problem: string): never {
    refuse(this.#all.get(key)?.at ?? this.at, `The option '${key}' ${problem}`);
  }
}

/** Gives a connector's error the place of the statement that it is about. */
export function placedAt(at: Place, error: unknown): unknown {
  return error instanceof MillraceError && !(error instanceof SqlError) ? new SqlError(error.message, at) : error;
}

export function about<T>(at: Place, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw placedAt(at, error);
  }
}
