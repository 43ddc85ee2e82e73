import { Condition } from '../../base/waiting.js';

/** A Flink checkpoint that waits for the leader's answer. Flink stores its ticket, and hands it to a restart. */
interface Trigger {
  readonly id: number;
  readonly ticket: string;
}

/**
 * Flink's checkpoints, as the leader sees them. One is nearly always pending, and the leader answers it when it has a
 * checkpoint of its own. Flink completes it only for the attempt that is current, and only if every slot and every link
 * has passed its barrier. So a verdict proves that no later attempt had begun when the leader answered.
 */
export class Verdicts {
  private pending: Trigger | undefined;
  private completed = -Infinity;
  private idleTimer: NodeJS.Timeout | undefined;
  private readonly changed = new Condition();

  /** A trigger that nothing has needed for `idleMs` is answered anyway, which shows Flink that the leader is alive. */
  constructor(
    private readonly answer: (id: number) => void,
    private readonly idleMs: number,
  ) {}

  noteTrigger(id: number, ticket: string): void {
    this.take();
    this.pending = { id, ticket };
    this.idleTimer = setTimeout(() => this.answer(this.take()!.id), this.idleMs);
    this.changed.notify();
  }

  noteComplete(id: number): void {
    this.completed = Math.max(this.completed, id);
    this.changed.notify();
  }

  noteAborted(id: number): void {
    if (this.pending?.id === id) this.take();
  }

  /**
   * Resolves once Flink has completed a checkpoint that was answered after `stage`. If Flink gives one up, or its notice
   * is lost, the next takes its place.
   */
  async obtain(stage: (ticket: string) => Promise<void> = async () => {}): Promise<void> {
    let firstAnswered = Infinity;
    while (this.completed < firstAnswered) {
      const trigger = this.take();
      if (trigger !== undefined) {
        await stage(trigger.ticket).finally(() => this.answer(trigger.id));
        firstAnswered = Math.min(firstAnswered, trigger.id);
      }
      await this.changed.until(() => this.completed >= firstAnswered || this.pending !== undefined);
    }
  }

  private take(): Trigger | undefined {
    const { pending } = this;
    clearTimeout(this.idleTimer);
    this.pending = undefined;
    return pending;
  }
}
