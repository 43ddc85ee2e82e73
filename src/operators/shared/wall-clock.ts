import type { Key } from '../../data/stored/key.js';
import type { ClockName } from '../../plan/logical.js';
import { Cursor, type Operator, type OperatorContext, wallResultTime } from '../../plan/operator.js';

export function onClock(
  clock: ClockName,
  context: OperatorContext,
  create: (context: OperatorContext) => Operator,
): Operator {
  return clock === 'wall' ? new OnWallClock(context, create) : create(context);
}

/** Runs an event-time operator on processing time: each record has the clock's time, and the watermark trails it. */
class OnWallClock implements Operator {
  /** Only the end of the input is due in event time. It closes everything that is still open. */
  readonly dueAt: number = Infinity;
  private readonly cursor = new Cursor();
  private readonly inner: Operator;

  constructor(
    private readonly context: OperatorContext,
    create: (context: OperatorContext) => Operator,
  ) {
    const { cursor: outer, emit, wall } = context;
    this.inner = create({
      ...context,
      cursor: this.cursor,
      emit: (record) => {
        outer.time = wallResultTime(outer, wall.now);
        outer.hash = this.cursor.hash;
        emit(record);
        this.cursor.blocked = outer.blocked;
      },
    });
  }

  get wallDueAt(): number {
    return this.inner.dueAt + 1;
  }

  get isUninterruptible(): boolean {
    return this.inner.isUninterruptible ?? false;
  }

  restored(): void {
    this.inner.restored?.();
  }

  async catchUp(): Promise<void> {
    await this.inner.catchUp?.();
  }

  onRecord(record: unknown, key: Key, side: number): void {
    this.cursor.time = this.context.wall.now;
    this.cursor.hash = key.hash;
    this.inner.onRecord(record, key, side);
  }

  fire(): boolean {
    return this.fireWall(Infinity);
  }

  fireWall(now: number): boolean {
    this.cursor.inputWatermark = now - 1;
    this.cursor.blocked = this.context.cursor.blocked;
    return this.inner.fire?.(now - 1) ?? true;
  }

  tidy(): boolean {
    if (this.inner.tidy === undefined) return false;
    this.notePassed();
    return this.inner.tidy();
  }

  cleanAll(): void {
    if (this.inner.cleanAll === undefined) return;
    this.notePassed();
    this.inner.cleanAll();
  }

  beforeBarrier(): void {
    this.inner.beforeBarrier?.();
  }

  private notePassed(): void {
    const { cursor, wall } = this.context;
    this.cursor.watermark = cursor.watermark === Infinity ? Infinity : wall.now - 1;
  }
}
