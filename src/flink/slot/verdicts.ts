import { Condition } from '../../base/async/waiting.js';

/**
 * Flink's checkpoints, as the leader sees them. One is nearly always pending, and the leader answers it when it has a
 * checkpoint of its own. Flink completes it only for the attempt that is current, and only if every slot and every link
 * has passed its barrier. So a verdict proves that no later attempt had begun when the leader answered.
 */
export class Verdicts {
  /** The id of the Flink checkpoint that waits for the leader's answer. */
  private pending: number | undefined;
  private completed = -Infinity;
  private idleTimer: NodeJS.Timeout | undefined;
  private readonly changed = new Condition();

  /** A trigger that nothing has needed for `idleMs` is answered anyway, which shows Flink that the leader is alive. */
  constructor(
    private readonly answer: (id: number) => void,
    private readonly idleMs: number,
  ) {}

  noteTrigger(id: number): void {
    this.take();
    this.pending = id;
    this.idleTimer = setTimeout(() => this.answer(this.take()!), this.idleMs);
    this.changed.notify();
  }

  noteComplete(id: number): void {
    this.completed = Math.max(this.completed, id);
    this.changed.notify();
  }

  noteAborted(id: number): void {
    if (this.pending === id) this.take();
  }

  /**
   * Resolves once Flink has completed a checkpoint that was answered after this call. If Flink gives one up, or its notice
   * is lost, the next takes its place.
   */
  async obtain(): Promise<void> {
    let firstAnswered = Infinity;
    while (this.completed < firstAnswered) {
      const id = this.take();
      if (id !== undefined) {
        this.answer(id);
        firstAnswered = Math.min(firstAnswered, id);
      }
      await this.changed.until(() => this.completed >= firstAnswered || this.pending !== undefined);
    }
  }

  private take(): number | undefined {
    const { pending } = this;
    clearTimeout(this.idleTimer);
    this.pending = undefined;
    return pending;
  }
}
