import { synchronous } from '../../base/callback.js';
import { MillraceError, placed, show } from '../../base/errors.js';
import { copyLeadingFields, type Key } from '../../data/stored/key.js';
import { HIGHEST_WATERMARK, type Operator, type OperatorContext, wallResultTime } from '../../plan/operator.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { Schedule, type SetInternalTimer } from '../../state/timers/schedule.js';
import { EventOrder } from '../shared/event-order.js';
import {
  ATTEMPTS_SLOT,
  type Attempts,
  END,
  firstNumberOf,
  INTERNAL_TIMER,
  lastRunOf,
  NEXT_NUMBER,
  SIZE,
  START,
  SWEEP_AT,
  TO,
  WAYS,
  WIDTH,
} from './attempts.js';
import { Automaton } from './automaton.js';
import { queued, release } from './skip.js';
import type { PatternStep } from './step.js';
import { TakenRecords, TakenView } from './taken.js';

const NONE: Attempts = [];
/** Attempts that take more than this stay a live array, which need not be decoded for each record. */
const MAX_ENCODED_BYTES = 1024;
/** A key's attempts may have this many numbers for each attempt that it is allowed. */
const NUMBERS_PER_ATTEMPT = 200;
const LEAST_SWEPT_RECORDS = 16;

/** Finds a pattern in each key's records, in the order of their event times. */
export class PatternOperator implements Operator {
  private readonly schedule: Schedule;
  private readonly eventOrder: EventOrder;
  private readonly table: StateTable;
  private readonly records: TakenRecords;
  private readonly automaton: Automaton;
  private readonly results: TakenView;
  private readonly setInternalTimer: SetInternalTimer;

  constructor(
    private readonly step: PatternStep,
    private readonly context: OperatorContext,
  ) {
    const { state, keys, cursor } = context;
    const format = new ObjectFormat('accumulators');
    format.limitBytes = MAX_ENCODED_BYTES;
    this.schedule = new Schedule('event', state);
    this.table = state.declareTable(ATTEMPTS_SLOT, WIDTH, 'entries', format);
    this.records = new TakenRecords(state, keys.key);
    this.automaton = new Automaton(step.stages, new TakenView(this.records, 'conditions'), cursor);
    this.results = new TakenView(this.records, 'results');
    this.setInternalTimer = this.schedule.register(this.table, INTERNAL_TIMER, (...args) => this.onTimer(...args));
    this.eventOrder = new EventOrder(step.id, context, this.schedule, {
      deliver: (record) => this.offer(record),
      warm: (hashes, count) => {
        this.table.warm(hashes, count);
        this.records.warm(hashes, count);
      },
    });
  }

  get dueAt(): number {
    return this.schedule.dueAt;
  }

  restored(): void {
    this.schedule.restored();
  }

  onRecord(record: unknown, key: Key): void {
    this.eventOrder.hold(record, key);
  }

  fire(watermark: number): boolean {
    return this.schedule.run(watermark, this.context.cursor);
  }

  beforeBarrier(): void {
    this.schedule.beforeBarrier();
  }

  private offer(record: unknown): void {
    const { table, automaton, records } = this;
    const { keys, cursor } = this.context;
    let row = table.find(keys.key);
    let attempts = row < 0 ? NONE : (table.objectOf(row) as Attempts);
    // A deadline comes before the records of its time, but its timer may not.
    if (row >= 0 && attempts[START]! + this.step.withinMs <= cursor.time) {
      attempts = this.expire(row, attempts, cursor.time);
      if (attempts.length === 0) row = -1;
    }
    records.offered = record;
    records.offeredNumber = row < 0 ? 0 : table.column(row, NEXT_NUMBER);
    automaton.offer(attempts, record, records.offeredNumber);
    if (automaton.next === undefined && automaton.finished === undefined) return;
    const left = this.emitOutcome(attempts);
    if (left !== attempts) this.store(row, attempts, left);
  }

  private onTimer(key: Key, row: number, dueAt: number): void {
    const { keys } = this.context;
    copyLeadingFields(key, keys.fields.length, keys.key);
    const attempts = this.table.objectOf(row) as Attempts;
    try {
      if (this.step.withinMs === Infinity) this.endTime(row, attempts);
      else this.expire(row, attempts, dueAt);
    } catch (error) {
      throw placed(error, { step: this.step.id, key: show(keys.current()) });
    }
  }

  /** Ends the attempts whose deadlines `time` has reached, earliest first. Stores and returns those that are left. */
  private expire(row: number, attempts: Attempts, time: number): Attempts {
    const { cursor } = this.context;
    const { withinMs } = this.step;
    this.records.offeredNumber = -1;
    let left = attempts;
    while (left.length > 0 && left[START]! + withinMs <= time) {
      cursor.time = left[START]! + withinMs;
      this.automaton.expire(left);
      left = this.emitOutcome(left);
    }
    cursor.time = time;
    if (left === attempts) this.setInternalTimer(this.context.keys.key, row, left[START]! + withinMs);
    else this.store(row, attempts, left);
    return left;
  }

  /** No record can come any more, so the attempts that have no deadline stop holding matches back. */
  private endTime(row: number, attempts: Attempts): void {
    const { cursor } = this.context;
    let heldAt = 0;
    cursor.time = wallResultTime(cursor, -Infinity);
    for (let at = 0; at < attempts.length; at += attempts[at + SIZE]!) {
      cursor.time = Math.max(cursor.time, attempts[at + END]!);
      if (attempts[at + WAYS] !== 0) heldAt = at + attempts[at + SIZE]!;
    }
    this.records.offeredNumber = -1;
    this.store(row, attempts, release(NONE, attempts.slice(heldAt), this.step.skip!, this.emitMatch));
  }

  /** Emits what the automaton has made of the attempts, and returns the attempts and held matches that are left. */
  private emitOutcome(attempts: Attempts): Attempts {
    const { next, finished, expired, heldAt } = this.automaton;
    const { skip, stages, emitsTimeouts } = this.step;
    if (expired !== undefined && emitsTimeouts) this.emitAll(expired, true);
    if (skip === undefined || (finished === undefined && heldAt === attempts.length)) {
      if (finished !== undefined) this.emitAll(finished, false);
      return next ?? attempts;
    }
    const held = attempts.slice(heldAt);
    const queue = finished === undefined ? held : queued(held, finished, stages);
    return release(next ?? attempts.slice(0, heldAt), queue, skip, this.emitMatch);
  }

  private emitAll(attempts: Attempts, isTimedOut: boolean): void {
    for (let at = 0; at < attempts.length; at += attempts[at + SIZE]!) this.emit(attempts, at, isTimedOut);
  }

  private readonly emitMatch = (matches: Attempts, at: number): void => this.emit(matches, at, false);

  private emit(attempts: Attempts, at: number, isTimedOut: boolean): void {
    const { emit, keys } = this.context;
    emit(synchronous(this.step.result(this.results.pointAt(attempts, at), keys.current(), isTimedOut)));
  }

  /** Replaces the key's attempts, and keeps just the records that they need. `found` is the key's row, or -1. */
  private store(found: number, before: Attempts, attempts: Attempts): void {
    const { table, records } = this;
    const { key } = this.context.keys;
    if (attempts.length === 0) {
      if (found < 0) return;
      records.removeBefore(Infinity);
      table.delete(found);
      return;
    }
    let count = 0;
    let hasOffered = false;
    let hasHeld = false;
    for (let at = 0; at < attempts.length; at += attempts[at + SIZE]!, count++) {
      hasOffered ||= attempts[lastRunOf(attempts, at) + TO] === records.offeredNumber;
      hasHeld = attempts[at + WAYS] === 0;
    }
    this.checkBound(count, attempts.length);
    const oldest = firstNumberOf(attempts, 0);
    if (found >= 0 && oldest > firstNumberOf(before, 0)) records.removeBefore(oldest);
    const stored = hasOffered ? records.keepOffered() : 0;
    const row = found < 0 ? this.create(key) : found;
    if (hasOffered) table.setColumn(row, NEXT_NUMBER, records.offeredNumber + 1);
    // An old attempt would otherwise keep the records of all that have ended since.
    if (stored >= table.column(row, SWEEP_AT))
      table.setColumn(row, SWEEP_AT, Math.max(records.sweep(attempts) * 2, LEAST_SWEPT_RECORDS));
    table.setObject(row, attempts);
    table.changed(row);
    const deadline = attempts[START]! + this.step.withinMs;
    if (deadline < Infinity || hasHeld) this.setInternalTimer(key, row, Math.min(deadline, HIGHEST_WATERMARK));
  }

  private create(key: Key): number {
    const { table } = this;
    const row = table.create(key);
    table.setColumn(row, INTERNAL_TIMER, Number.NaN);
    table.setColumn(row, SWEEP_AT, LEAST_SWEPT_RECORDS);
    return row;
  }

  private checkBound(count: number, numbers: number): void {
    const { maxAttempts, withinMs } = this.step;
    if (count <= maxAttempts && numbers <= maxAttempts * NUMBERS_PER_ATTEMPT) return;
    const problem =
      count > maxAttempts
        ? `One key has more than ${maxAttempts} attempts to match the pattern at once.`
        : `One key's attempts to match the pattern are too long for a \`maxAttempts\` of ${maxAttempts}.`;
    throw new MillraceError(
      `${problem} Raise \`maxAttempts\` to go on from the last checkpoint. To have fewer, give the pattern ` +
        `${withinMs === Infinity ? 'a' : 'a shorter'} \`within\`, narrower conditions or a \`skip\`. ` +
        '`followedByAny` and `combinations` multiply them.',
    );
  }
}
