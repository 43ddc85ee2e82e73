import { type Counters, RECORDS_IN, RECORDS_OUT } from '../actors/meter/counters.js';
import type { Plan } from '../plan/physical.js';

/** Notices from the workers' counters when records move. It is as exact as it is asked often. */
export class Activity {
  /** By step: its count of records, and when that was first seen. */
  private readonly seen = new Map<string, { readonly records: number; readonly at: number }>();
  private changes = 0;

  constructor(
    private readonly plan: Plan,
    private readonly counters: Counters,
  ) {}

  /** Returns a number that differs from an earlier one if a record has moved since. */
  note(): number {
    for (const { id } of this.plan.steps) {
      const records = this.recordsOf(id);
      if (records === this.seen.get(id)?.records) continue;
      this.seen.set(id, { records, at: performance.now() });
      this.changes++;
    }
    return this.changes;
  }

  /** The time without workers is no step's silence. */
  restart(): void {
    this.seen.clear();
    this.note();
  }

  /** How long the step has moved no record, in this attempt. */
  quietMs(step: string): number {
    const { records, at } = this.seen.get(step)!;
    return this.recordsOf(step) === records ? performance.now() - at : 0;
  }

  private recordsOf(step: string): number {
    return this.counters.total(step, RECORDS_IN) + this.counters.total(step, RECORDS_OUT);
  }
}
