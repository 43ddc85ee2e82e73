const IDLE = 0;
const WRITING = 1;
const CLOSED = 2;
const WAIT_MS = 30_000;

/** They share one listener, since Node warns of a leak at the eleventh. */
const armed = new Set<WriteGuard>();

function closeAll(): void {
  for (const guard of armed) guard.close();
}

/**
 * Keeps the storage thread out of LMDB while the process exits. Node terminates its threads then, and one that is
 * terminated inside a write transaction deadlocks the process.
 */
export class WriteGuard {
  private readonly state: Int32Array;

  constructor(readonly memory: SharedArrayBuffer = new SharedArrayBuffer(4)) {
    this.state = new Int32Array(memory);
  }

  /** On the storage thread. */
  during<T>(write: () => T): T {
    if (Atomics.compareExchange(this.state, 0, IDLE, WRITING) !== IDLE) throw new Error('The process is exiting.');
    try {
      return write();
    } finally {
      Atomics.store(this.state, 0, IDLE);
      Atomics.notify(this.state, 0);
    }
  }

  /** On the main thread: has an exit close it, until `disarm`. */
  arm(): void {
    if (armed.size === 0) process.on('exit', closeAll);
    armed.add(this);
  }

  disarm(): void {
    if (armed.delete(this) && armed.size === 0) process.off('exit', closeAll);
  }

  /** Waits for a write in progress, and forbids any more. */
  close(): void {
    while (Atomics.compareExchange(this.state, 0, IDLE, CLOSED) === WRITING) {
      if (Atomics.wait(this.state, 0, WRITING, WAIT_MS) === 'timed-out') return;
    }
  }
}
