/** Sends records as they come. A checkpoint waits until the brokers have all that stands before it. */

import { outlasting } from '../../../base/async/outage-retry.js';
import type { ConnectorContext, Sink, SinkWriter } from '../../../contracts/connector.js';
import { isFault } from '../fault.js';
import { checkPrepared, LogWriter, type PreparedLog } from '../stored/log.js';
import type { Outlet } from './outlet.js';
import { type Round, roundsOf, Sender } from './sender.js';
import { bufferBytesOf, type Target } from './target.js';

/** The brokers no longer know the producer, as after a long silence. */
const FORGOTTEN = ['UNKNOWN_PRODUCER_ID', 'OUT_OF_ORDER_SEQUENCE_NUMBER', 'INVALID_PRODUCER_EPOCH'];

export function atLeastOnce<T>(target: Target<T>): Sink<T, PreparedLog> {
  return {
    guarantee: 'at-least-once',
    async open(context) {
      const writer = new Writer(target, context);
      await writer.partitions();
      return writer;
    },
    /** Its writers prepare nothing. This is what a checkpoint holds from when the sink was exactly-once. */
    async commit(prepared, context) {
      prepared.forEach(checkPrepared);
      const writer = new Writer(target, context);
      try {
        for (const { log } of prepared) await writer.deliver(log);
      } finally {
        writer.close();
      }
    },
  };
}

/** One log is on its way while the next fills. */
class Writer<T> implements SinkWriter<T, PreparedLog> {
  private readonly log = new LogWriter();
  private readonly outlet: Outlet;
  private readonly closed = new AbortController();
  private readonly signal: AbortSignal;
  private sender: Sender | undefined;
  /** It stays rejected after a failure, for the next call to find. */
  private sending: Promise<void> = Promise.resolve();
  private state: 'idle' | 'sending' | 'failed' = 'idle';

  constructor(
    private readonly target: Target<T>,
    private readonly context: ConnectorContext,
  ) {
    this.signal = AbortSignal.any([context.signal, this.closed.signal]);
    this.outlet = target.connect(this.signal);
  }

  write(records: readonly T[]): void | Promise<void> {
    const now = Date.now();
    for (const record of records) this.target.addMessage(this.log, record, now);
    if (this.state === 'idle') {
      this.state = 'sending';
      this.sending = this.drain();
      this.sending.catch(() => {
        this.state = 'failed';
      });
    }
    if (this.state === 'failed' || 2 * this.log.sizeBytes >= bufferBytesOf(this.context)) return this.sending;
  }

  async prepare(): Promise<undefined> {
    await this.sending;
  }

  close(): void {
    this.closed.abort();
  }

  partitions(): Promise<number> {
    return this.outlast(() => this.outlet.partitions());
  }

  async deliver(log: Uint8Array): Promise<void> {
    for (const round of roundsOf([log], await this.partitions(), this.target)) {
      await this.outlast(() => this.send(round));
    }
  }

  private async drain(): Promise<void> {
    while (this.log.sizeBytes > 0) await this.deliver(this.log.take());
    this.state = 'idle';
  }

  private async send(round: Round): Promise<void> {
    this.sender ??= new Sender(this.outlet, await this.outlet.newProducer(null, 0));
    try {
      await this.sender.send(round);
    } catch (error) {
      if (isFault(error, ...FORGOTTEN)) this.sender = undefined;
      throw error;
    }
  }

  private outlast<Result>(attempt: () => Promise<Result>): Promise<Result> {
    return outlasting(this.target.service, `write to ${this.target.topic}`, this.signal, attempt);
  }
}
