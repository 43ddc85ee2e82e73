import { MillraceError, show } from '../../base/errors.js';

/** How many objects may lie one inside another. Encoders recurse, so the stack needs a bound. */
export const MAX_DEPTH = 200;

const SHOWN_STEPS = 12;
const PLAIN_DATA = 'objects, arrays, strings, numbers, Dates, Maps, Sets or typed arrays';
const INSTANCE_ADVICE = "copy out its fields. Or keep it, and call registerCodec for its class in the job's module";

/** Thrown inside a walk, and gathers its path on the way out, so that a walk that succeeds pays nothing for one. */
export class Refusal {
  private readonly what: string;
  private readonly advice: string;
  /** The path to the refused value, from the root down. Step `n` leads out of holder `n`. */
  private readonly holders: object[] = [];
  private readonly steps: string[] = [];

  constructor(what: string, advice: string) {
    this.what = what;
    this.advice = advice;
  }

  /** Notes that the refused value was reached from `holder` by `step`, such as `.name` or `[3]`. */
  within(holder: object, step: string): this {
    this.holders.unshift(holder);
    this.steps.unshift(step);
    return this;
  }

  toError(): MillraceError {
    // A cycle first appears as nesting that is too deep, with the same holder twice on the path.
    const repeat = this.holders.findIndex((holder, index) => this.holders.indexOf(holder) < index);
    if (repeat < 0) return refusalError(this.what, this.steps, this.advice);
    return refusalError('a cycle', this.steps.slice(0, repeat), 'refer to the outer object by an id');
  }
}

function refusalError(what: string, steps: readonly string[], advice: string): MillraceError {
  const path = `value${steps.slice(0, SHOWN_STEPS).join('')}${steps.length > SHOWN_STEPS ? '…' : ''}`;
  return new MillraceError(
    `Cannot store or send ${what}, found at ${path}. Turn it into plain data (${PLAIN_DATA}): ${advice}.`,
  );
}

export function tooDeep(): Refusal {
  return new Refusal(`nesting more than ${MAX_DEPTH} levels deep`, 'flatten it');
}

/** Refuses a value for its type. */
export function unsupported(value: unknown, instanceAdvice: string = INSTANCE_ADVICE): Refusal {
  if (typeof value === 'function') return new Refusal('a function', 'keep the data that it needs instead');
  if (typeof value === 'symbol') return new Refusal('a symbol', 'use a string');
  if (value instanceof Promise) return new Refusal('a Promise', 'await it, and keep its result');
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === null) return new Refusal('an object with a null prototype', 'copy it with { ...object }');
  const name: unknown = Object.hasOwn(prototype, 'constructor') ? prototype.constructor?.name : undefined;
  const what = typeof name === 'string' && name !== '' ? `an instance of ${name}` : 'an object with a custom prototype';
  return new Refusal(what, instanceAdvice);
}

/** Returns the path step to a property, as it would be written in code. */
export function stepTo(key: string): string {
  if (/^\d+$/.test(key)) return `[${key}]`;
  return /^[a-z_$][\w$]{0,60}$/i.test(key) ? `.${key}` : `[${show(key)}]`;
}
