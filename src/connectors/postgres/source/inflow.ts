import { Condition } from '../../../base/async/waiting.js';
import type { Connection } from '../connection.js';

/** The socket is not read while this much waits. The server then waits too, whatever the size of a transaction. */
const MAX_WAITING_BYTES = 1 << 20;
const MAX_BATCH_ITEMS = 512;

/** What the server sends for one `COPY` or `START_REPLICATION`, in batches and in bounded memory. */
export class Inflow<Item> {
  /** Resolves once the server has accepted a `START_REPLICATION`, or has ended the statement. */
  readonly started: Promise<void>;
  private hasHeard = true;
  private items: Item[] = [];
  private taken: Item[] = [];
  private waitingBytes = 0;
  private ending: { readonly error?: unknown } | undefined = undefined;
  private readonly news = new Condition();

  constructor(
    private readonly connection: Connection,
    statement: string,
    decode: (chunk: Buffer) => Item,
  ) {
    const onChunk = (chunk: Buffer): void => {
      if (this.ending !== undefined) return;
      try {
        if (this.items.push(decode(chunk)) === 1) this.news.notify();
      } catch (error) {
        this.end({ error });
      }
      this.waitingBytes += chunk.length;
      if (this.isPaused) connection.socket.pause();
    };
    connection.socket.on('data', () => {
      this.hasHeard = true;
    });
    this.started = new Promise((resolve) => {
      const end = (ending: { error?: unknown }): void => {
        this.end(ending);
        resolve();
      };
      connection.copyOut(statement, onChunk, resolve).then(
        () => end({}),
        (error: unknown) => end({ error }),
      );
    });
  }

  /** Whether the server has sent nothing since the last call, though it was free to. */
  wasSilent(): boolean {
    const { hasHeard } = this;
    this.hasHeard = false;
    return !hasHeard && !this.isPaused;
  }

  private get isPaused(): boolean {
    return this.waitingBytes >= MAX_WAITING_BYTES;
  }

  /** Throws what the statement has failed with, if it has. */
  check(): void {
    if (this.ending !== undefined && 'error' in this.ending) throw this.ending.error;
  }

  /** The next items, or none once the statement has ended. */
  async take(): Promise<Item[]> {
    if (this.taken.length === 0) {
      await this.news.until(() => this.items.length > 0 || this.ending !== undefined);
      if (this.items.length === 0) this.check();
      [this.taken, this.items] = [this.items, []];
      this.waitingBytes = 0;
      this.connection.socket.resume();
    }
    return this.taken.splice(0, MAX_BATCH_ITEMS);
  }

  /** Makes these the next items again. */
  putBack(items: readonly Item[]): void {
    this.taken.unshift(...items);
  }

  private end(ending: { readonly error?: unknown }): void {
    this.ending ??= ending;
    this.news.notify();
  }
}
