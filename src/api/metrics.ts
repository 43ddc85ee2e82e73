import { MillraceError, show } from '../base/errors.js';
import type { MetricSpec } from '../plan/logical.js';

/** A number that only rises. Any callback may add to it. It is not in checkpoints, so a replay counts again. */
export interface Counter {
  /** The default is 1. */
  add(amount?: number): void;
}

/** A number that says how something stands. Each worker has its own. */
export interface Gauge {
  set(value: number): void;
}

const NAME = /^[a-z][a-z0-9]*(?:_[a-z0-9]+)*$/;
const RESERVED_END = /(?:^|_)(?:total|count|sum|bucket)$/;
const MAX_NAME_CHARACTERS = 100;

export function metricOf(kind: MetricSpec['kind'], name: unknown, help: unknown = name): MetricSpec {
  if (typeof name !== 'string' || !NAME.test(name) || name.length > MAX_NAME_CHARACTERS) {
    throw new MillraceError(
      `A ${kind} is named ${show(name)}. Use up to ${MAX_NAME_CHARACTERS} small letters, digits and underscores, as in 'large_orders'.`,
    );
  }
  if (RESERVED_END.test(name)) {
    throw new MillraceError(
      `The ${kind} ${show(name)} ends in a word that Prometheus reserves: total, count, sum or bucket. Leave that out.`,
    );
  }
  if (typeof help !== 'string' || help.trim() === '') {
    throw new MillraceError(
      `The help of the ${kind} ${show(name)} is ${show(help)}. Give it a sentence, or leave it out.`,
    );
  }
  return { name, kind, help, cell: { values: new Float64Array(1) } };
}

export function counterOver({ name, cell }: MetricSpec): Counter {
  return {
    add(amount = 1) {
      if (typeof amount !== 'number' || !(amount >= 0 && amount < Infinity)) {
        throw new MillraceError(
          `${show(amount)} was added to the counter ${show(name)}. Add a finite number of 0 or more.`,
        );
      }
      cell.values[0]! += amount;
    },
  };
}

export function gaugeOver({ name, cell }: MetricSpec): Gauge {
  return {
    set(value) {
      if (typeof value !== 'number')
        throw new MillraceError(`The gauge ${show(name)} was set to ${show(value)}. Give it a number.`);
      cell.values[0] = value;
    },
  };
}
