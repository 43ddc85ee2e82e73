/** Keeps each worker's messages in the checkpoint. Once that is complete, the first worker publishes them all. */
import type { ConnectorContext, Sink } from '../../../contracts/connector.js';
import { LogWriter, type PreparedLog } from '../stored/log.js';
import { Publisher, type Transactions } from './publisher.js';
import { bufferBytesOf, type Target } from './target.js';

/** Kafka forgets a group's offsets after some days, so a sink with nothing to send still renews its marker. */
const RENEW_MARKER_MS = 3_600_000;

export function exactlyOnce<T>(target: Target<T>, transactions: Transactions): Sink<T, PreparedLog> {
  /** Each step has its own publisher, since one sink may serve several steps. */
  const publishers = new Map<string, Publisher>();
  const publisherOf = (context: ConnectorContext): Publisher => {
    if (publishers.get(context.step)?.signal !== context.signal) {
      publishers.set(context.step, new Publisher(target, transactions, context));
    }
    return publishers.get(context.step)!;
  };

  return {
    guarantee: 'exactly-once',
    async open(context) {
      const isFirst = context.worker === 0;
      if (isFirst) await publisherOf(context).begin();
      const log = new LogWriter();
      let preparedAt = Date.now();
      return {
        write(records) {
          const now = Date.now();
          for (const record of records) target.addMessage(log, record, now);
        },
        get isFull() {
          return log.sizeBytes > 0 && log.sizeBytes >= bufferBytesOf(context);
        },
        async prepare(checkpoint) {
          if (isFirst) publisherOf(context).checkIsNew(checkpoint);
          if (log.sizeBytes === 0 && !(isFirst && Date.now() >= preparedAt + RENEW_MARKER_MS)) return undefined;
          preparedAt = Date.now();
          return { version: 2, checkpoint, log: log.take(), whenMarkerMissing: transactions.whenMarkerMissing };
        },
      };
    },
    async commitAll(prepared, context) {
      if (prepared.length > 0) await publisherOf(context).publish(prepared);
    },
  };
}
