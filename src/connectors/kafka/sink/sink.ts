import { checkChoice, checkOptions } from '../../../base/check.js';
import { durationMs, MAX_TIMER_MS } from '../../../base/duration.js';
import { MillraceError } from '../../../base/errors.js';
import type { RowChange, Sink } from '../../../contracts/connector.js';
import { jsonText } from '../../../formats/json/lines.js';
import { isDeletion, keyValuesOf, withoutKind } from '../../changes.js';
import { Cluster } from '../cluster.js';
import { CONNECTION_OPTIONS, checkName, checkTopic, settingsOf } from '../settings.js';
import type { KafkaSinkOptions } from '../types.js';
import { atLeastOnce } from './at-least-once.js';
import { exactlyOnce } from './exactly-once.js';
import { MESSAGE_OPTIONS, MessageMaker } from './message.js';
import { outletOf } from './outlet.js';
import { hashOf } from './partitioner.js';
import type { Transactions } from './publisher.js';
import type { Target } from './target.js';

const OPTIONS = [...CONNECTION_OPTIONS, ...MESSAGE_OPTIONS, 'topic', 'compression', 'guarantee'];
const TRANSACTION_OPTIONS = ['transactionalIdPrefix', 'transactionTimeout', 'whenMarkerMissing'];

/** Writes a message for each record to a topic: exactly once, for readers of committed messages, or at least once. */
export function kafkaSink<T, Value = T>(options: KafkaSinkOptions<T, Value>): Sink<T> {
  const isExact = options?.guarantee !== 'at-least-once';
  if (isExact) checkOptions('kafkaSink', options, [...OPTIONS, ...TRANSACTION_OPTIONS]);
  else checkOptions('An at-least-once kafkaSink', options, OPTIONS);
  checkChoice('`guarantee`', options.guarantee, ['exactly-once', 'at-least-once']);
  const settings = settingsOf(options);
  const topic = checkTopic(options.topic);
  const compression = checkChoice('`compression`', options.compression, ['none', 'gzip', 'snappy', 'lz4', 'zstd']);
  const maker = new MessageMaker<T, Value>(options);
  const target: Target<T> = {
    topic,
    service: settings.service,
    maxMessageBytes: maker.maxBytes,
    messageOf: (record, now) => maker.make(record, now),
    connect: (signal) => outletOf(new Cluster(settings, signal), topic, compression),
  };
  const sink = isExact ? exactlyOnce(target, transactionsOf(options)) : atLeastOnce(target);
  return {
    ...(options.key === undefined ? sink : routedByKey(sink, maker)),
    forTable: (key) => kafkaSink(optionsForTable(options, key)),
  };
}

/** The default key is a JSON object of the key fields, so no two keys of the table share one. */
function optionsForTable<T, Value>(
  options: KafkaSinkOptions<T, Value>,
  key: readonly string[],
): KafkaSinkOptions<T & RowChange, Value> {
  const rowOf = options.value ?? ((change: T & RowChange) => withoutKind(change) as Value);
  const keyOf = (change: RowChange): string =>
    jsonText(Object.fromEntries(keyValuesOf(change, key).map((value, i) => [key[i], value])));
  return { ...options, key: options.key ?? keyOf, value: (change) => (isDeletion(change) ? null : rowOf(change)) };
}

/** One worker writes all the messages of a key, which keeps their order. One without a key stays where it is. */
function routedByKey<T, Value>(sink: Sink<T>, maker: MessageMaker<T, Value>): Sink<T> {
  let here = 0;
  return {
    ...sink,
    open(context) {
      here = (context.worker + 0.5) / context.workers;
      return sink.open(context);
    },
    route(record) {
      try {
        const key = maker.keyOf(record);
        return key === null ? here : hashOf(key) / 2 ** 31;
      } catch (error) {
        if (error instanceof MillraceError) return error.problem;
        throw error;
      }
    },
  };
}

function transactionsOf<T, Value>(options: KafkaSinkOptions<T, Value>): Transactions {
  const { transactionalIdPrefix, transactionTimeout = '1m', whenMarkerMissing } = options;
  if (transactionalIdPrefix === undefined) {
    throw new MillraceError(
      "kafkaSink needs a `transactionalIdPrefix` that no other job uses, or else `guarantee: 'at-least-once'`.",
    );
  }
  return {
    prefix: checkName('`transactionalIdPrefix`', transactionalIdPrefix),
    timeoutMs: Math.min(durationMs('`transactionTimeout`', transactionTimeout, 'positive'), MAX_TIMER_MS),
    whenMarkerMissing: /^(resend|skip)@\d+$/.test(String(whenMarkerMissing))
      ? whenMarkerMissing!
      : checkChoice('`whenMarkerMissing`', whenMarkerMissing, ['fail', 'resend', 'skip']),
  };
}
