/** A window: records gathered by key and time, and the function that makes results of them. */

import type { Evictor, Trigger, WindowSpec } from '../../contracts/windows.js';
import type { ClockName, OperatorStep } from '../../plan/logical.js';
import type { AggregateSpecs } from '../shared/aggregates.js';

type Finish = ((result: unknown, window: unknown) => unknown) | undefined;

/** Makes a step forward each record's inputs to `columns`. The input of `column` is 1 for a new member, or else 0. */
export interface MemberFlagSpec {
  readonly columns: AggregateSpecs;
  readonly column: string;
  /** Whether a record with no new member can be dropped, because it would change nothing downstream. */
  readonly dropsRepeats: boolean;
}

export interface FirstFunction {
  readonly kind: 'first';
  readonly bloom?: { readonly expected: number; readonly error: number } | undefined;
  /** This is set if the step is a part of a split `distinct`. Its key then ends with the member. */
  readonly memberFlag?: MemberFlagSpec;
}

export type WindowFunction =
  | FirstFunction
  | { readonly kind: 'aggregate'; readonly columns: AggregateSpecs; readonly finish: Finish }
  | { readonly kind: 'reduce'; readonly reduce: (a: unknown, b: unknown) => unknown; readonly finish: Finish }
  | { readonly kind: 'process'; readonly process: (records: Iterable<unknown>, window: unknown) => unknown }
  | {
      readonly kind: 'coGroup';
      readonly process: (left: Iterable<unknown>, right: Iterable<unknown>, window: unknown) => unknown;
    };

export interface WindowStep extends OperatorStep {
  readonly window: WindowSpec;
  readonly fn: WindowFunction;
  readonly clock: ClockName;
  readonly latenessMs: number;
  /** Without a trigger, a window fires when the watermark reaches its end, and for each record after that. */
  readonly trigger: Trigger | undefined;
  readonly evictor: Evictor | undefined;
  readonly partOf?: WindowStep;
}

export function columnsOf({ fn }: WindowStep): AggregateSpecs {
  return fn.kind === 'aggregate' ? fn.columns : {};
}

/** Whether a window step gives each window's aggregates once, at its end. Such a step needs no triggers. */
export function firesOnce({ fn, latenessMs, trigger, evictor }: WindowStep): boolean {
  return fn.kind === 'aggregate' && latenessMs === 0 && trigger === undefined && evictor === undefined;
}

/** Built-in aggregates are numeric columns, and do not depend on order or grouping. */
export function hasOnlyBuiltIns(step: WindowStep): boolean {
  return Object.values(columnsOf(step)).every((column) => column.kind !== 'fold');
}

/** Whether all that the aggregates take from a record is numbers, which they can take in any order. */
export function takesOnlyNumbers(step: WindowStep): boolean {
  return Object.values(columnsOf(step)).every((column) => column.kind !== 'fold' || column.addNumbers !== undefined);
}
