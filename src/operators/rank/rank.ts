import type { Key } from '../../data/stored/key.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import { SortedSets } from '../../state/collections/sorted-sets.js';
import type { RankStep, Update } from './step.js';

/** The place of a row that is not there. */
const NOWHERE = Infinity;

/** A top-N. A change costs the logarithm of the key's rows, and a step for each result that it alters. */
export class RankOperator implements Operator {
  readonly dueAt: number = Number.NaN;
  private readonly rows: SortedSets;

  constructor(
    private readonly step: RankStep,
    private readonly context: OperatorContext,
  ) {
    this.rows = new SortedSets(context.state, 'rows', step);
  }

  onRecord(record: unknown, key: Key): void {
    const { rows, step } = this;
    if (step.takesUpdates) {
      const { before, after } = record as Update;
      const left = before === undefined ? -1 : rows.remove(key, before);
      this.announce(
        key,
        before,
        left < 0 ? NOWHERE : left,
        after,
        after === undefined ? NOWHERE : rows.add(key, after),
      );
    } else {
      const last = this.rowAt(key, step.to - 1);
      if (last !== undefined && step.compare(record, last) >= 0) return;
      const left = last === undefined ? NOWHERE : step.to - 1;
      if (last !== undefined) rows.remove(key, last);
      if (step.to > 0) this.announce(key, last, left, record, rows.add(key, record));
    }
  }

  /** `left` is the place that `before` had, and `entered` the one that `after` has. */
  private announce(key: Key, before: unknown, left: number, after: unknown, entered: number): void {
    const { from, to, numbered, compare } = this.step;
    const { emit } = this.context;
    const lowest = Math.min(left, entered);
    if (lowest >= to) return;
    if (from === 0 && numbered === undefined) {
      const update = {
        before: left < to ? before : this.rowAt(key, to),
        after: entered < to ? after : this.rowAt(key, to - 1),
      };
      emit(update satisfies Update);
      return;
    }
    // Only the rows between the two places have moved.
    const end = Math.min(Math.max(left, entered) + 1, to);
    const now = this.rows.slice(key, lowest, end + 1);
    const old = now.slice();
    if (entered - lowest < old.length) old.splice(entered - lowest, 1);
    if (left < end) old.splice(left - lowest, 0, before);
    for (
      let place = Math.max(lowest, from);
      place < end && place - lowest < Math.max(old.length, now.length);
      place++
    ) {
      const [was, is] = [old[place - lowest], now[place - lowest]];
      if (was !== undefined && is !== undefined && compare(was, is) === 0) continue;
      emit({ before: this.shown(was, place), after: this.shown(is, place) } satisfies Update);
    }
  }

  private shown(row: unknown, place: number): unknown {
    const { numbered } = this.step;
    return row === undefined || numbered === undefined ? row : numbered(row, place + 1);
  }

  private rowAt(key: Key, place: number): unknown {
    return this.rows.slice(key, place, place + 1)[0];
  }
}
