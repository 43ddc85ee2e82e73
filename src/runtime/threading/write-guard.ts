const IDLE = 0;
const WRITING = 1;
const CLOSED = 2;
const WAIT_MS = 30_000;

/**
 * Keeps the storage thread out of LMDB while the process exits. Node terminates its threads then, and one that is
 * terminated inside a write transaction deadlocks the process.
 */
export class WriteGuard {
  private readonly state: Int32Array;

  constructor(readonly memory: SharedArrayBuffer = new SharedArrayBuffer(4)) {
    this.state = new Int32Array(memory);
  }

  /** The storage thread makes each write through this. */
  during<T>(write: () => T): T {
    if (Atomics.compareExchange(this.state, 0, IDLE, WRITING) !== IDLE) throw new Error('The process is exiting.');
    try {
      return write();
    } finally {
      Atomics.store(this.state, 0, IDLE);
      Atomics.notify(this.state, 0);
    }
  }

  /** The main thread calls this at exit. It waits for a write in progress, and forbids any more. */
  close(): void {
    while (Atomics.compareExchange(this.state, 0, IDLE, CLOSED) === WRITING) {
      if (Atomics.wait(this.state, 0, WRITING, WAIT_MS) === 'timed-out') return;
    }
  }
}
