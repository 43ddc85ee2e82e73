import type { Actor } from './actor.js';
import type { Inbox } from './input/inbox.js';
import type { Wait } from './meter/stopwatch.js';
import type { Output } from './output/output.js';

/** Produces `flow.rejects` on one worker, from the records that the other actors there reject. */
export class RejectsActor implements Actor {
  constructor(
    private readonly inbox: Inbox,
    private readonly output: Output,
  ) {}

  step(): boolean {
    const { inbox, output } = this;
    let progress = output.pump();
    if (inbox.isHurried) {
      progress = inbox.readAhead() || progress;
      progress = this.pass(inbox.overtake()) || progress;
    }
    const batch = output.cursor.blocked ? undefined : inbox.take();
    if (batch === undefined) return progress;
    for (let i = 0; i < batch.count; i++) output.emit(batch.records[i]);
    this.pass(inbox.finish());
    return true;
  }

  get wait(): Wait {
    return this.output.wait;
  }

  measure(): void {
    this.inbox.measure();
  }

  flush(): void {
    this.output.flush();
  }

  private pass(checkpoint: number): boolean {
    if (checkpoint === 0) return false;
    this.output.sendBarrier(checkpoint);
    this.inbox.report();
    return true;
  }
}
