/** Reading a checkpoint's state without the job's code. */
import type { Scalar } from '../../data/stored/key.js';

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
export interface StateRow {
  readonly key: Readonly<Record<string, Scalar>>;
  /** The name that the job gave the state, or a word such as `window` or `row`. */
  readonly state: string;
  /** What tells it from the key's other rows of that state: a window, a map's key, a timer's tag. */
  readonly part?: string | undefined;
  /** What JSON lacks is an object whose first field starts with `$`, such as `{ $bigint: '7' }`: see `plain-value.ts`. */
  readonly value: unknown;
  readonly expiresAt?: number | undefined;
  /** The bounds that `part` has in words. */
  readonly window?: { readonly start: number; readonly end: number } | undefined;
  /** Of a record that is held, or when a timer fires. */
  readonly time?: number | undefined;
  /** Some of the value is left out. */
  readonly isCut?: boolean | undefined;
  /** The value is as it is stored, since its meaning is not known. `part` says so too. */
  readonly isRaw?: boolean | undefined;
}

export interface StatePage {
  readonly checkpoint: number;
  readonly rows: readonly StateRow[];
  /** Undefined after the last page. A page may be empty and yet have one. */
  readonly next: string | undefined;
}
