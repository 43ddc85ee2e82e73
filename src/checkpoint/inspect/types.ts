/** The queries and results for reading a checkpoint's state without the job's code. */

import type { Scalar } from '../../data/stored/key.js';
import type { Finding } from '../../plan/state-view.js';

export interface StateOverview {
  readonly checkpoint: number;
  readonly isSavepoint: boolean;
  /** True if every source had ended. */
  readonly isFinished: boolean;
  /** The size of the records that a barrier overtook. They are in no step's state yet. */
  readonly inFlightBytes: number;
  /** The steps that have keyed state. */
  readonly steps: readonly {
    readonly id: string;
    /** What the step is, in words. */
    readonly description: string;
    /** The names of its key's fields. */
    readonly key: readonly string[];
    /** The names that its rows have as `state`. */
    readonly states: readonly string[];
    readonly sizeBytes: number;
  }[];
  readonly sources: readonly {
    readonly id: string;
    /** Names and positions are text for people, such as `orders.csv` and `before line 17`. */
    readonly splits: readonly { name: string; position: string; watermark: number; isDone: boolean }[];
  }[];
}

export interface StateQuery {
  readonly step: string;
  /** The leading fields of the key as a person typed them, so `7` finds the number and the text. Null finds any. */
  readonly key: readonly (string | null)[];
  /** The `next` of the page before. */
  readonly after?: string | undefined;
  readonly limit: number;
  /** If true, values are not shortened, so a page may be of any size. */
  readonly isWhole?: boolean | undefined;
}

/** One row of state. It is plain data that JSON can hold, except for bigints in `key`. */
export interface StateRow extends Finding {
  readonly key: Readonly<Record<string, Scalar>>;
  /** The name that the job gave the state, or a word such as `window` or `row`. */
  readonly state: string;
  /** A value that JSON lacks becomes a tagged object, such as `{ $bigint: '7' }`: see `plain-value.ts`. */
  readonly value: unknown;
  /** True if some of the value is left out. */
  readonly isCut?: boolean | undefined;
}

export interface StatePage {
  readonly checkpoint: number;
  readonly rows: readonly StateRow[];
  /** The cursor of the next page, or undefined after the last. Even an empty page may have one. */
  readonly next: string | undefined;
}
