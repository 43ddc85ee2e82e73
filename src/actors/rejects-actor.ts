import type { Actor } from './actor.js';
import type { Inbox } from './inbox.js';
import type { Output } from './output.js';

/** The origin of `flow.rejects` on one worker: it gathers what the other actors there reject. */
export class RejectsActor implements Actor {
  constructor(
    private readonly inbox: Inbox,
    private readonly output: Output,
  ) {}

  step(): boolean {
    const { inbox, output } = this;
    const pumped = output.pump();
    const batch = output.cursor.blocked ? undefined : inbox.take();
    if (batch === undefined) return pumped;
    for (let i = 0; i < batch.count; i++) output.emit(batch.records[i]);
    const checkpoint = inbox.finish(batch);
    if (checkpoint !== 0) output.sendBarrier(checkpoint);
    return true;
  }

  flush(): void {
    this.output.flush();
  }
}
