/**
 * The stored form of a key's attempts: one flat array of numbers, so that offering a record to them makes no objects.
 *
 * An attempt is some records that have been taken, and all the ways in which they may go on. It names the records by
 * their numbers, in runs, so a long repetition is three numbers. The live attempts come in the order of their first
 * records. After them come the matches that `skip` holds back, which have no ways, in the order in which they leave.
 */
import { MAX_STAGES } from './step.js';

export type Attempts = readonly number[];

// The slots of the step.
export const ATTEMPTS_SLOT = '#attempts';
export const RECORDS_SLOT = '#taken';

// The columns of a key's row, whose object is its attempts.
export const INTERNAL_TIMER = 0;
/** The number that the next record to be taken gets. */
export const NEXT_NUMBER = 1;
/** When the key has this many stored records, those that no attempt has are removed. */
export const SWEEP_AT = 2;
export const WIDTH = 3;

// The numbers of an attempt.
/** How many numbers it has, with its runs. */
export const SIZE = 0;
/** A bit for each stage that it waits for. The bit after the last stage's says that only negations are left. */
export const WAYS = 1;
/** How many records its last stage has taken. */
export const COUNT = 2;
export const START = 3;
export const END = 4;
export const RUNS = 5;

// The numbers of a run: records with consecutive numbers that one stage has taken.
export const STAGE = 0;
export const FROM = 1;
export const TO = 2;
export const RUN_SIZE = 3;

/** Among the ways: a `notNext` has yet to judge the next record. */
export const UNJUDGED: number = 1 << (MAX_STAGES + 1);

/** The attempt that has taken nothing, from which all others start. */
export const EMPTY: Attempts = [RUNS, 0, 0, Number.NaN, Number.NaN];

export function firstNumberOf(attempts: Attempts, at: number): number {
  return attempts[at + RUNS + FROM]!;
}

/** Returns where the attempt's last run is. */
export function lastRunOf(attempts: Attempts, at: number): number {
  return at + attempts[at + SIZE]! - RUN_SIZE;
}

/** Appends a copy of the attempt with other ways, and returns where it is. */
export function copyAttempt(from: Attempts, at: number, to: number[], ways: number): number {
  const copyAt = to.length;
  for (let i = at, end = at + from[at + SIZE]!; i < end; i++) to.push(from[i]!);
  to[copyAt + WAYS] = ways;
  return copyAt;
}

/** Adds a record to the attempt at `at`, which must be the last in the array. */
export function addRecord(attempts: number[], at: number, stage: number, number: number): void {
  const run = lastRunOf(attempts, at);
  const isSameStage = run > at + RUNS - RUN_SIZE && attempts[run + STAGE] === stage;
  attempts[at + COUNT] = isSameStage ? attempts[at + COUNT]! + 1 : 1;
  if (isSameStage && attempts[run + TO] === number - 1) {
    attempts[run + TO] = number;
  } else {
    attempts.push(stage, number, number);
    attempts[at + SIZE]! += RUN_SIZE;
  }
}

/** Lists the attempt's records in order. */
export function recordsOf(attempts: Attempts, at: number): { stage: number; number: number }[] {
  const records = [];
  for (let run = at + RUNS; run < at + attempts[at + SIZE]!; run += RUN_SIZE) {
    for (let number = attempts[run + FROM]!; number <= attempts[run + TO]!; number++)
      records.push({ stage: attempts[run + STAGE]!, number });
  }
  return records;
}
