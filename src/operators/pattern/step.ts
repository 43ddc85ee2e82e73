import { durationText } from '../../base/duration.js';
import type { OperatorStep } from '../../plan/logical.js';

/** An attempt has one bit for each stage that it waits for. */
export const MAX_STAGES = 28;
export const DEFAULT_MAX_ATTEMPTS = 10_000;

/** Which record a stage takes: the very next of the key, the first that it accepts, or each one in its own attempt. */
export type Contiguity = 'next' | 'followedBy' | 'followedByAny';

/** The records that one attempt has taken, by the index of their stage. It is valid only during the call that gets it. */
export interface Taken {
  /** The event time of the first record. It is NaN if there is none yet. */
  readonly start: number;
  /** The event time of the last record, or the deadline if that has ended the attempt. */
  readonly end: number;
  count(stage: number): number;
  /** As with `Array.at`, -1 is the stage's last record, and the result is undefined outside the range. */
  at(stage: number, index: number): unknown;
  all(stage: number): unknown[];
}

/** It changes neither argument. The record is not yet among those taken. */
export type Condition = (record: unknown, taken: Taken) => boolean;

/** A part of a pattern that takes records. */
export interface Stage {
  readonly name: string;
  readonly where: Condition;
  /** How its first record follows the last one taken. It has no effect on the stage that starts an attempt. */
  readonly contiguity: Contiguity;
  /** How each further record follows. */
  readonly repeats: Contiguity;
  /** At least 1. A stage that may take none is optional. */
  readonly min: number;
  /** Infinity if there is no limit. */
  readonly max: number;
  readonly isOptional: boolean;
  /** While it has room, a record that it accepts ends the attempts that have left it or passed over it. */
  readonly isGreedy: boolean;
  /** A greedy stage does so even when it is full, as in Flink's MATCH_RECOGNIZE. */
  readonly isGreedyWhenFull?: boolean;
  /** Among matches that `skip` cannot otherwise tell apart, the one in which this stage stops sooner is first. */
  readonly isReluctant?: boolean;
  /** The stage takes no record that satisfies this, and none after such a one. */
  readonly until?: Condition | undefined;
  /** The negations after the stage. An optional stage has none, and a last `notFollowedBy` needs `withinMs`. */
  readonly notNext: readonly Condition[];
  readonly notFollowedBy: readonly Condition[];
}

/** Which attempts a match discards, by where they started. */
export type Skip =
  { readonly to: 'next' | 'pastLast' } | { readonly to: 'first' | 'last' /** An index. */; readonly stage: number };

/**
 * The entry point for any front end: add this step with `type: PATTERN`, after `checkTimed` and `checkStages`.
 *
 * For MATCH_RECOGNIZE, each variable is a stage with `next` as both contiguities. `*` is an optional `+`. A quantifier
 * is `isGreedy`, or with `?` `isReluctant`. DEFINE is `where`, which adds the record itself to what `taken` has for its
 * own variable. MEASURES is `result`, AFTER MATCH is `skip`, and `key` is empty without PARTITION BY. A result's event
 * time is that of the record or deadline that releases it.
 */
export interface PatternStep extends OperatorStep {
  readonly stages: readonly Stage[];
  /** Infinity if attempts never expire. */
  readonly withinMs: number;
  /** If undefined, every match is emitted as soon as it is complete. */
  readonly skip: Skip | undefined;
  /** Whether `result` is also called for the attempts that expire. */
  readonly emitsTimeouts: boolean;
  /** How many attempts and held matches one key may have. */
  readonly maxAttempts: number;
  /** Says what the stored records hold, if the step knows. State is restored only if it is the same. */
  readonly terms?: string | undefined;
  /** Makes the record to emit. What it reads from `taken` is its own copy. */
  readonly result: (taken: Taken, key: Record<string, unknown>, isTimedOut: boolean) => unknown;
}

/** All that gives stored attempts their meaning. Conditions are left out, since editing one is an ordinary change. */
export interface PatternSettings {
  readonly stages: readonly StageSettings[];
  readonly withinMs?: number | undefined;
  readonly skip?: Skip | undefined;
}

interface StageSettings extends Pick<Stage, 'name' | 'contiguity' | 'repeats' | 'min' | 'isOptional' | 'isGreedy'> {
  readonly max?: number | undefined;
  readonly hasNotNext: boolean;
  readonly hasNotFollowedBy: boolean;
}

export function settingsOf({ stages, withinMs, skip }: PatternStep): PatternSettings {
  const finite = (value: number): number | undefined => (value === Infinity ? undefined : value);
  return {
    stages: stages.map(({ name, contiguity, repeats, min, max, isOptional, isGreedy, notNext, notFollowedBy }) => ({
      ...{ name, contiguity, repeats, min, max: finite(max), isOptional, isGreedy },
      ...{ hasNotNext: notNext.length > 0, hasNotFollowedBy: notFollowedBy.length > 0 },
    })),
    withinMs: finite(withinMs),
    skip,
  };
}

export function describePattern({ stages, withinMs, skip }: PatternSettings): string {
  const parts = stages.flatMap((stage, i) => [
    `${i === 0 ? '' : `${stage.contiguity} `}${stage.name}${quantifierText(stage)}`,
    ...(stage.hasNotNext ? ['notNext'] : []),
    ...(stage.hasNotFollowedBy ? ['notFollowedBy'] : []),
  ]);
  if (withinMs !== undefined) parts.push(`within ${durationText(withinMs)}`);
  if (skip !== undefined && 'stage' in skip) parts.push(`skip to ${skip.to} ${stages[skip.stage]!.name}`);
  else if (skip !== undefined) parts.push(skip.to === 'next' ? 'skip to next' : 'skip past last');
  return `pattern ${parts.join(', ')}`;
}

function quantifierText({ min, max, repeats, isOptional, isGreedy }: StageSettings): string {
  const times = min === max ? `${min} times` : max === undefined ? `${min} or more` : `${min} to ${max} times`;
  const words = [
    max !== 1 && times,
    max !== 1 && repeats !== 'followedBy' && (repeats === 'next' ? 'consecutive' : 'combinations'),
    isOptional && 'optional',
    isGreedy && 'greedy',
  ].filter(Boolean);
  return words.length === 0 ? '' : ` (${words.join(' ')})`;
}
