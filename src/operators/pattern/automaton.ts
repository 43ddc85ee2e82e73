/** The rules of matching: what a record or a deadline makes of a key's attempts. It touches no state. */
import { synchronous } from '../../base/callback.js';
import {
  type Attempts,
  addRecord,
  COUNT,
  copyAttempt,
  EMPTY,
  END,
  lastRunOf,
  SIZE,
  STAGE,
  START,
  UNJUDGED,
  WAYS,
} from './attempts.js';
import type { Condition, Contiguity, Stage } from './step.js';
import type { TakenView } from './taken.js';

/** A condition, with its verdict on the offered record if that did not depend on the attempt. */
interface Test {
  readonly condition: Condition;
  /** The offer that `verdict` is for. */
  offer: number;
  verdict: boolean;
}

interface Rule extends Pick<Stage, 'contiguity' | 'repeats' | 'min' | 'max' | 'isGreedy' | 'isGreedyWhenFull'> {
  readonly where: Test;
  readonly until: Test | undefined;
  readonly notNext: readonly Test[];
  readonly notFollowedBy: readonly Test[];
  /** The ways that open when the stage has enough records. */
  readonly onward: number;
  /** Whether enough records complete a match at once. */
  readonly completes: boolean;
}

/** Returns the bits of the stages that may come first from `from` on, and that of the end if all are optional. */
function waysFrom(stages: readonly Stage[], from: number): number {
  return (1 << from) | (stages[from]?.isOptional ? waysFrom(stages, from + 1) : 0);
}

function rulesOf(stages: readonly Stage[]): Rule[] {
  const testOf = (condition: Condition): Test => ({ condition, offer: -1, verdict: false });
  const endWay = 1 << stages.length;
  return stages.map(({ contiguity, repeats, min, max, isGreedy, where, until, notNext, notFollowedBy }, i) => {
    const ways = waysFrom(stages, i + 1);
    const completes = (ways & endWay) !== 0 && notNext.length + notFollowedBy.length === 0;
    return {
      contiguity,
      repeats,
      min,
      max,
      isGreedy,
      isGreedyWhenFull: stages[i]!.isGreedyWhenFull ?? false,
      where: testOf(where),
      until: until && testOf(until),
      notNext: notNext.map(testOf),
      notFollowedBy: notFollowedBy.map(testOf),
      onward: (completes ? ways & ~endWay : ways) | (notNext.length > 0 ? UNJUDGED : 0),
      completes,
    };
  });
}

/** Each call leaves its outcome in `next`, `finished` and `expired`, and does not change the attempts that it is given. */
export class Automaton {
  /** The attempts that are alive afterwards. It is undefined if they are the same as before. */
  next: number[] | undefined = undefined;
  /** The new matches, and the attempts that have timed out, if there are any. */
  finished: number[] | undefined = undefined;
  expired: number[] | undefined = undefined;
  /** Where the held matches begin in the attempts that were given. */
  heldAt = 0;
  private readonly rules: readonly Rule[];
  private readonly endWay: number;
  private readonly firstWays: number;
  private offers = 0;
  private record: unknown = undefined;
  private number = 0;
  private attempts: Attempts = EMPTY;
  /** The attempts before this position are those that `next` must start with. */
  private unchangedTo = 0;

  constructor(
    stages: readonly Stage[],
    private readonly taken: TakenView,
    private readonly cursor: { readonly time: number },
  ) {
    this.rules = rulesOf(stages);
    this.endWay = 1 << stages.length;
    this.firstWays = waysFrom(stages, 0) & ~this.endWay;
  }

  /** Offers the record, whose time is the cursor's, to each attempt, and lets it start new ones. */
  offer(attempts: Attempts, record: unknown, number: number): void {
    this.begin(attempts);
    this.offers++;
    this.record = record;
    this.number = number;
    this.taken.forget();
    let at = 0;
    for (; at < attempts.length && attempts[at + WAYS] !== 0; at += attempts[at + SIZE]!) {
      this.unchangedTo = at;
      this.taken.pointAt(attempts, at);
      this.keep(at, this.advance(attempts, at));
    }
    this.heldAt = this.unchangedTo = at;
    this.taken.pointAt(EMPTY, 0);
    this.enterStages(EMPTY, 0, -1, this.firstWays);
  }

  /** Ends the attempts that started at the same time as the first. The cursor's time is their deadline. */
  expire(attempts: Attempts): void {
    this.begin(attempts);
    this.next = [];
    let at = 0;
    for (; at < attempts.length && attempts[at + WAYS] !== 0; at += attempts[at + SIZE]!) {
      const ways = attempts[at + WAYS]!;
      if (attempts[at + START] !== attempts[START]) {
        this.keep(at, ways);
        continue;
      }
      const isMatch = (ways & this.endWay) !== 0 && (ways & UNJUDGED) === 0;
      if (isMatch) this.finished = this.endedNow(at, this.finished);
      if (ways !== this.endWay) this.expired = this.endedNow(at, this.expired);
    }
    this.heldAt = at;
  }

  private begin(attempts: Attempts): void {
    this.attempts = attempts;
    this.next = this.finished = this.expired = undefined;
  }

  private endedNow(at: number, into: number[] = []): number[] {
    into[copyAttempt(this.attempts, at, into, 0) + END] = this.cursor.time;
    return into;
  }

  /** Most records change nothing, so `next` is made only at the first change. */
  private changed(): number[] {
    this.next ??= this.attempts.slice(0, this.unchangedTo);
    return this.next;
  }

  private keep(at: number, ways: number): void {
    if (this.next === undefined && ways === this.attempts[at + WAYS]) return;
    const next = this.changed();
    if (ways !== 0) copyAttempt(this.attempts, at, next, ways);
  }

  /** Adds the attempts that take the record, and returns the ways in which this one goes on without it. */
  private advance(attempts: Attempts, at: number): number {
    const stage = attempts[lastRunOf(attempts, at) + STAGE]!;
    const rule = this.rules[stage]!;
    const count = attempts[at + COUNT]!;
    const ways = attempts[at + WAYS]!;
    if (this.holdsAny(rule.notFollowedBy) || ((ways & UNJUDGED) !== 0 && this.holdsAny(rule.notNext))) return 0;
    const ownWay = 1 << stage;
    let kept = 0;
    if ((ways & ownWay) !== 0 && !this.stops(rule)) {
      const isAccepted = this.holds(rule.where);
      if (isAccepted) this.take(attempts, at, stage, count + 1);
      if (waitsOn(rule.repeats, isAccepted)) kept = ownWay;
    }
    const onward = ways & ~ownWay & ~UNJUDGED;
    if (onward === 0 || (rule.isGreedy && (count < rule.max || rule.isGreedyWhenFull) && this.accepts(rule)))
      return kept;
    kept |= this.enterStages(attempts, at, stage, onward);
    if ((kept & this.endWay) === 0 || rule.notFollowedBy.length > 0) return kept;
    // Only `notNext` was left, and the record has passed it.
    this.finished ??= [];
    copyAttempt(attempts, at, this.finished, 0);
    return kept & ~this.endWay;
  }

  /** Offers the record to the stages after `last` as their first, and returns those of the ways that stay open. */
  private enterStages(attempts: Attempts, at: number, last: number, ways: number): number {
    const { rules } = this;
    let kept = 0;
    for (let stage = last + 1; stage < rules.length && ways >> stage !== 0; stage++) {
      const rule = rules[stage]!;
      if ((ways & (1 << stage)) !== 0) {
        const isWanted = this.holds(rule.where);
        if (isWanted && !this.stops(rule)) this.take(attempts, at, stage, 1);
        if (waitsOn(rule.contiguity, isWanted)) kept |= 1 << stage;
      }
      if (rule.isGreedy && this.accepts(rule)) return kept;
    }
    return kept | (ways & this.endWay);
  }

  /** `count` is how many records the stage has with this one. */
  private take(attempts: Attempts, at: number, stage: number, count: number): void {
    const { min, max, onward, completes } = this.rules[stage]!;
    const ways = (count < max ? 1 << stage : 0) | (count >= min ? onward : 0);
    if (ways !== 0) this.extend(attempts, at, stage, this.changed(), ways);
    if (count < min || !completes) return;
    this.finished ??= [];
    this.extend(attempts, at, stage, this.finished, 0);
  }

  private extend(attempts: Attempts, at: number, stage: number, into: number[], ways: number): void {
    const copyAt = copyAttempt(attempts, at, into, ways);
    addRecord(into, copyAt, stage, this.number);
    into[copyAt + END] = this.cursor.time;
    if (attempts === EMPTY) into[copyAt + START] = this.cursor.time;
  }

  private accepts(rule: Rule): boolean {
    return this.holds(rule.where) && !this.stops(rule);
  }

  private stops({ until }: Rule): boolean {
    return until !== undefined && this.holds(until);
  }

  private holdsAny(tests: readonly Test[]): boolean {
    for (let i = 0; i < tests.length; i++) if (this.holds(tests[i]!)) return true;
    return false;
  }

  private holds(test: Test): boolean {
    if (test.offer === this.offers) return test.verdict;
    const { taken } = this;
    taken.wasRead = false;
    test.verdict = Boolean(synchronous(test.condition(this.record, taken)));
    if (!taken.wasRead) test.offer = this.offers;
    return test.verdict;
  }
}

/** Whether an attempt still waits for a stage after a record, which the stage has or has not wanted. */
function waitsOn(contiguity: Contiguity, isWanted: boolean): boolean {
  return contiguity === 'followedByAny' || (contiguity === 'followedBy' && !isWanted);
}
