const AWAKE = 0;
const ARMED = 1;
/** Each doorbell has its own cache line. */
const DOORBELL_BYTES = 64;

/**
 * Wakes one worker, from any thread. The worker arms it, looks for work once more, and only then sleeps; so a ring
 * is never missed, and ringing a busy worker costs one load.
 */
export class Doorbell {
  private readonly state: Int32Array;

  static allocate(workers: number): SharedArrayBuffer {
    return new SharedArrayBuffer(workers * DOORBELL_BYTES);
  }

  constructor(memory: SharedArrayBuffer, worker: number) {
    this.state = new Int32Array(memory, worker * DOORBELL_BYTES, 1);
  }

  ring(): void {
    if (Atomics.load(this.state, 0) === AWAKE) return;
    this.disarm();
    Atomics.notify(this.state, 0);
  }

  /** False once it has been rung. */
  get isArmed(): boolean {
    return Atomics.load(this.state, 0) === ARMED;
  }

  arm(): void {
    Atomics.store(this.state, 0, ARMED);
  }

  disarm(): void {
    Atomics.store(this.state, 0, AWAKE);
  }

  /** Resolves once it has been rung since `arm`. Waiting does not keep the thread alive. */
  async rung(): Promise<void> {
    await Atomics.waitAsync(this.state, 0, ARMED).value;
  }
}
