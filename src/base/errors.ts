import { inspect } from 'node:util';

/** Where in a job something went wrong. Keys and records are shortened text, so that any value can be shown. */
export interface ErrorPlace {
  /** The step's id or, for one that has none, a description such as `map #1, after orders`. */
  step?: string | undefined;
  /** The key that the step was handling, if it is keyed. */
  key?: string | undefined;
  /** The record that was being handled. It is for people to read, and is not JSON. */
  record?: string | undefined;
  /** Such as `orders.csv:17`. */
  position?: string | undefined;
}

/** A fault that the user can mend. The message says what to do; a throw in user code is its `cause`. */
export class MillraceError extends Error {
  override readonly name: string = 'MillraceError';
  /** What went wrong, without the place. */
  readonly problem: string;
  readonly place: Readonly<ErrorPlace>;

  constructor(problem: string, place: ErrorPlace = {}, options?: ErrorOptions) {
    const lines = (['step', 'key', 'record', 'position'] as const)
      .filter((part) => place[part] !== undefined)
      .map((part) => `  ${part}: ${place[part]}`);
    super([problem, ...lines].join('\n'), options);
    this.problem = problem;
    this.place = place;
  }
}

/** Adds what the caller knows of where an error happened. Fields that the error already has are kept. */
export function placed(error: unknown, place: ErrorPlace): MillraceError {
  if (error instanceof MillraceError) {
    const options = error.cause === undefined ? undefined : { cause: error.cause };
    return new MillraceError(error.problem, { ...place, ...error.place }, options);
  }
  const problem = error instanceof Error ? `${error.name}: ${error.message}` : `${show(error)} was thrown`;
  return new MillraceError(problem, place, { cause: error });
}

/** Runs `work`, and adds `place` to any error that it throws. */
export function inPlace<T>(place: ErrorPlace, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw placed(error, place);
  }
}

const SHOWN_CHARACTERS = 400;

/** Any value as one short line, with control characters escaped. */
export function show(value: unknown): string {
  const text = inspect(value, { breakLength: Infinity, compact: true, maxArrayLength: 10, maxStringLength: 200 });
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}

export class BrokenRule extends Error {
  override readonly name: string = 'BrokenRule';
}

/** Stops the job, with no restart, when the engine contradicts itself. */
export function invariant(holds: boolean, claim: string): asserts holds {
  if (!holds) throw new BrokenRule(`Millrace broke its own rule that ${claim}. Please report this as a bug.`);
}
