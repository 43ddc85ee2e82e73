/** With `skip`, matches leave in the order of their first records, and each discards the attempts that it overlaps. */
import {
  type Attempts,
  copyAttempt,
  FROM,
  firstNumberOf,
  lastRunOf,
  RUN_SIZE,
  RUNS,
  recordsOf,
  SIZE,
  STAGE,
  TO,
} from './attempts.js';
import type { Skip, Stage } from './step.js';

/** Merges the new matches into the held ones. Of those with the same first record, the held ones come first. */
export function queued(held: Attempts, finished: Attempts, stages: readonly Stage[]): Attempts {
  if (held.length === 0 && finished[SIZE] === finished.length) return finished;
  const positions: number[] = [];
  for (let at = 0; at < finished.length; at += finished[at + SIZE]!) positions.push(at);
  positions.sort((a, b) => firstNumberOf(finished, a) - firstNumberOf(finished, b) || compare(finished, a, b, stages));
  const queue: number[] = [];
  let at = 0;
  for (const position of positions) {
    for (; at < held.length && firstNumberOf(held, at) <= firstNumberOf(finished, position); at += held[at + SIZE]!)
      copyAttempt(held, at, queue, 0);
    copyAttempt(finished, position, queue, 0);
  }
  return queue.concat(held.slice(at));
}

/** The longer match is first. Then, where they first differ, the one with the earlier record, or the earlier stage. */
function compare(matches: Attempts, a: number, b: number, stages: readonly Stage[]): number {
  const [ours, theirs] = [recordsOf(matches, a), recordsOf(matches, b)];
  if (ours.length !== theirs.length) return theirs.length - ours.length;
  for (const [i, { number, stage }] of ours.entries()) {
    const other = theirs[i]!;
    if (number !== other.number) return number - other.number;
    if (stage !== other.stage)
      return (stage - other.stage) * (stages[Math.min(stage, other.stage)]!.isReluctant ? -1 : 1);
  }
  return 0;
}

/** Emits the matches of the queue that no earlier attempt holds back. Returns the attempts and matches that are left. */
export function release(
  live: Attempts,
  queue: Attempts,
  skip: Skip,
  emit: (matches: Attempts, at: number) => void,
): Attempts {
  let liveAt = 0;
  let at = 0;
  for (let resumeAt = 0; at < queue.length; at += queue[at + SIZE]!) {
    const first = firstNumberOf(queue, at);
    if (first < resumeAt) continue;
    if (liveAt < live.length && firstNumberOf(live, liveAt) < first) break;
    emit(queue, at);
    resumeAt = Math.max(resumeAt, resumptionOf(queue, at, skip));
    while (liveAt < live.length && firstNumberOf(live, liveAt) < resumeAt) liveAt += live[liveAt + SIZE]!;
  }
  const left = live.slice(liveAt);
  return at === queue.length ? left : left.concat(queue.slice(at));
}

/** Returns the lowest number of a record at which an attempt may have started, and survive this match. */
function resumptionOf(matches: Attempts, at: number, skip: Skip): number {
  const lastRun = lastRunOf(matches, at);
  if (!('stage' in skip)) return 1 + (skip.to === 'next' ? firstNumberOf(matches, at) : matches[lastRun + TO]!);
  let number = 0;
  for (let run = at + RUNS; run <= lastRun; run += RUN_SIZE) {
    if (matches[run + STAGE] !== skip.stage) continue;
    if (skip.to === 'first') return matches[run + FROM]!;
    number = matches[run + TO]!;
  }
  return number;
}
