/**
 * What a script's plan depends on besides its text, such as the columns of a file. The command finds each fact once,
 * and hands them all to the workers, so that every thread builds the same job.
 */
import { invariant } from '../../base/errors.js';
import type { Place } from '../errors.js';
import { placedAt } from './options.js';

/** Planning is synchronous, so it is abandoned at a fact that is not known yet, and begun again. */
export class Wanted {
  constructor(
    readonly key: string,
    readonly at: Place,
    readonly find: () => unknown,
  ) {}
}

export class Facts {
  #isLearning = false;

  /** `known` is plain data. */
  constructor(readonly known: Record<string, unknown> = {}) {}

  get<Fact>(key: string, at: Place, find: () => Fact | Promise<Fact>): Fact {
    if (Object.hasOwn(this.known, key)) return this.known[key] as Fact;
    invariant(this.#isLearning, 'a worker is given all the facts of its script');
    throw new Wanted(key, at, find);
  }

  /** Repeats `plan` until it has all its facts. */
  async learn<T>(plan: () => T): Promise<T> {
    this.#isLearning = true;
    for (;;) {
      try {
        return plan();
      } catch (wanted) {
        if (!(wanted instanceof Wanted)) throw wanted;
        try {
          this.known[wanted.key] = await wanted.find();
        } catch (error) {
          throw placedAt(wanted.at, error);
        }
      }
    }
  }
}
