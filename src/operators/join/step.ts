import type { ClockName, OperatorStep } from '../../plan/logical.js';
import { clockText, joinText, signedText } from '../shared/words.js';

/** Pairs records for which `fromMs <= right's time - left's time <= toMs`. */
export interface JoinStep extends OperatorStep {
  readonly clock: ClockName;
  readonly fromMs: number;
  readonly toMs: number;
  readonly rejectsLate: boolean;
  /** Whether this is a left join, in which a left record that expires unmatched gives a result by itself. */
  readonly isOuter: boolean;
  /** Set if a right record does so. */
  readonly isRightOuter?: true | undefined;
  /** A further condition for two records to pair. It changes neither. */
  readonly matches?: ((left: unknown, right: unknown) => boolean) | undefined;
  /** Says what the stored records hold, if the step knows. State is restored only if it is the same. */
  readonly terms?: string | undefined;
  readonly join: (left: unknown, right: unknown) => unknown;
}

export type JoinSettings = Pick<JoinStep, 'clock' | 'fromMs' | 'toMs' | 'isOuter' | 'isRightOuter'>;

export function describeJoin({ isOuter, isRightOuter, fromMs, toMs, clock }: JoinSettings): string {
  return `${joinText(isOuter, isRightOuter)} from ${signedText(fromMs)} to ${signedText(toMs)}${clockText(clock)}`;
}
