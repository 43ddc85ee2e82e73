import { setImmediate } from 'node:timers/promises';
import type { MillraceError } from '../../base/errors.js';
import type { SegmentLog } from '../../checkpoint/store/segment-log.js';
import type { LmdbWriter } from '../../state/stores/lmdb/writer.js';
import type { BlockWrite } from '../../state/stores/partition-store.js';

/** A turn holds at least one transaction. */
const TURN_MS = 10;

/** The latest turn that any partition on this thread has asked for. */
let lastTurn: Promise<void> = Promise.resolve();

/**
 * In each turn of the event loop, one partition writes to its LMDB for a short time. A checkpoint or a compaction takes
 * many turns, and if each held the whole writes of all partitions, they would fall far behind the changes.
 */
function nextTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => setImmediate());
  return lastTurn;
}

/** One partition's log and store, on the storage thread. Calls take effect in their order. */
export class StoredPartition {
  private queue: Promise<unknown> = Promise.resolve();
  private failure: Error | undefined = undefined;

  constructor(
    readonly log: SegmentLog,
    readonly writer: LmdbWriter,
    private readonly explain: (cause: unknown) => MillraceError,
  ) {}

  /** Later calls wait only for this one to begin, since the log keeps its own order. */
  inLog<T>(work: (log: SegmentLog) => Promise<T>): Promise<T> {
    return this.queue.then(() => work(this.log));
  }

  /** A store that has missed a write or a root takes no more, and its log seals no more checkpoints. */
  inStore<T>(work: (writer: LmdbWriter) => T | Promise<T>): Promise<T> {
    const result = this.queue.then(async () => {
      if (this.failure !== undefined) throw this.failure;
      try {
        return await work(this.writer);
      } catch (cause) {
        this.failure ??= this.explain(cause);
        this.log.fail(this.failure);
        throw this.failure;
      }
    });
    this.queue = result.catch(() => {});
    return result;
  }

  write(write: BlockWrite): Promise<void> {
    return this.inStore(async (writer) => {
      let turnEnd = 0;
      for (const _ of writer.writing(write)) {
        if (performance.now() < turnEnd) continue;
        await nextTurn();
        if (this.failure !== undefined) throw this.failure;
        turnEnd = performance.now() + TURN_MS;
      }
    });
  }

  /** Resolves once every call so far has ended, or has reached the log. */
  async caughtUp(): Promise<void> {
    await this.queue;
  }

  /** Gives up the writes that are waiting. The next start removes what there is of them. */
  async close(): Promise<void> {
    this.failure ??= new Error('The job is closing.');
    await this.caughtUp();
    await this.writer.close();
  }
}
