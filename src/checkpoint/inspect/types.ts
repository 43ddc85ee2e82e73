/** Reading a checkpoint's state without the job's code. */

import type { Scalar } from '../../data/stored/key.js';
import type { Finding } from '../../plan/state-view.js';

export interface StateOverview {
  readonly checkpoint: number;
  readonly isSavepoint: boolean;
  /** Every source had ended. */
  readonly isFinished: boolean;
  /** Of the records that a barrier overtook. They are in no step's state yet. */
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
    /** A position is shortened text. */
    readonly splits: readonly { name: string; position: string; watermark: number; isDone: boolean }[];
  }[];
}

export interface StateQuery {
  readonly step: string;
  /** The leading fields of the key as a person typed them, so `7` finds the number and the text. None finds all. */
  readonly key: readonly string[];
  /** The `next` of the page before. */
  readonly after?: string | undefined;
  readonly limit: number;
  /** Values are not cut, so a page may be as large as they are. */
  readonly isWhole?: boolean | undefined;
}

/** It is plain data, which JSON can hold but for bigints in `key`. */
export interface StateRow extends Finding {
  readonly key: Readonly<Record<string, Scalar>>;
  /** The name that the job gave the state, or a word such as `window` or `row`. */
  readonly state: string;
  /** What JSON lacks is an object whose first field starts with `$`, such as `{ $bigint: '7' }`: see `plain-value.ts`. */
  readonly value: unknown;
  /** Some of the value is left out. */
  readonly isCut?: boolean | undefined;
}

export interface StatePage {
  readonly checkpoint: number;
  readonly rows: readonly StateRow[];
  /** Undefined after the last page. A page may be empty and yet have one. */
  readonly next: string | undefined;
}
