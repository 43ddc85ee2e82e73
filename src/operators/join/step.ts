import type { ClockName, OperatorStep } from '../../plan/logical.js';
import { clockText, signedText } from '../shared/words.js';

/** Pairs records for which `fromMs <= right's time - left's time <= toMs`. */
export interface JoinStep extends OperatorStep {
  readonly clock: ClockName;
  readonly fromMs: number;
  readonly toMs: number;
  readonly rejectsLate: boolean;
  /** Whether this is a left join, in which a left record that expires unmatched gives a result by itself. */
  readonly isOuter: boolean;
  readonly join: (left: unknown, right: unknown) => unknown;
}

export type JoinSettings = Pick<JoinStep, 'clock' | 'fromMs' | 'toMs' | 'isOuter'>;

export function describeJoin({ isOuter, fromMs, toMs, clock }: JoinSettings): string {
  return `${isOuter ? 'left join' : 'join'} from ${signedText(fromMs)} to ${signedText(toMs)}${clockText(clock)}`;
}
