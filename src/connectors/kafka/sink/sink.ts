import { checkChoice, checkOptions } from '../../../base/check.js';
import { durationMs, MAX_TIMER_MS } from '../../../base/duration.js';
import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext, RowChange, Sink } from '../../../contracts/connector.js';
import { jsonText } from '../../../formats/json/lines.js';
import { isDeletion, keyValuesOf, withoutKind } from '../../changes.js';
import { Cluster } from '../cluster.js';
import { RegistryClient } from '../registry/client.js';
import { registryEncoder } from '../registry/encoder.js';
import { CONNECTION_OPTIONS, checkName, checkTopic, settingsOf } from '../settings.js';
import type { KafkaSinkOptions } from '../types.js';
import { atLeastOnce } from './at-least-once.js';
import { exactlyOnce } from './exactly-once.js';
import { MESSAGE_OPTIONS, MessageMaker } from './message.js';
import { outletOf } from './outlet.js';
import type { Transactions } from './publisher.js';
import type { Target } from './target.js';

const OPTIONS = [
  ...CONNECTION_OPTIONS,
  ...MESSAGE_OPTIONS,
  ...['topic', 'compression', 'guarantee', 'maxTimeAhead', 'registry', 'schema', 'keySchema'],
];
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
  const loadSchemas = schemaLoaderOf(options, maker);
  const { maxTimeAhead } = options;
  const target: Target<T> = {
    topic,
    service: settings.service,
    maxMessageBytes: maker.maxBytes,
    maxTimeAheadMs: maxTimeAhead === undefined ? Infinity : durationMs('`maxTimeAhead`', maxTimeAhead, 'not negative'),
    addMessage: (log, record, now) => maker.add(log, record, now),
    connect: (signal) => outletOf(new Cluster(settings, signal), topic, compression),
  };
  const sink = isExact ? exactlyOnce(target, transactionsOf(options)) : atLeastOnce(target);
  return {
    ...(options.key === undefined && loadSchemas === undefined ? sink : routed(sink, maker, loadSchemas)),
    forTable: (key) => kafkaSink(optionsForTable(options, key)),
  };
}

/** The default key is a JSON object of the key fields, so no two keys of the table share one. */
function optionsForTable<T, Value>(
  options: KafkaSinkOptions<T, Value>,
  key: readonly string[],
): KafkaSinkOptions<T & RowChange, Value> {
  const rowOf = options.value ?? ((change: T & RowChange) => withoutKind(change) as Value);
  const fieldsOf = (change: RowChange): object =>
    Object.fromEntries(keyValuesOf(change, key).map((value, i) => [key[i], value]));
  const keyOf = options.key ?? (options.keySchema ? fieldsOf : (change: RowChange) => jsonText(fieldsOf(change)));
  const value = (change: T & RowChange): Value | null => (isDeletion(change) ? null : rowOf(change));
  return { ...options, key: keyOf, value } as KafkaSinkOptions<T & RowChange, Value>;
}

type LoadSchemas = (context: ConnectorContext) => Promise<void>;

/** The result gives the maker its encoders. Undefined for a sink that has no schemas. */
function schemaLoaderOf<T, Value>(
  options: KafkaSinkOptions<T, Value>,
  maker: MessageMaker<T, Value>,
): LoadSchemas | undefined {
  const { registry, schema, keySchema, encode, topic } = options;
  if (registry === undefined) {
    if (schema === undefined && keySchema === undefined) return undefined;
    throw new MillraceError('`schema` and `keySchema` need `registry`. Add it.');
  }
  if (encode !== undefined && (schema !== undefined || keySchema === undefined)) {
    throw new MillraceError(
      '`encode` cannot go with `schema`, nor with a `registry` that no `keySchema` needs. Remove one.',
    );
  }
  const client = new RegistryClient(registry, options);
  const ofKeys = keySchema && registryEncoder(client, 'keySchema', keySchema, `${topic}-key`);
  const ofValues = encode ? undefined : registryEncoder(client, 'schema', schema ?? {}, `${topic}-value`);
  return async ({ signal }) => {
    if (ofKeys && options.key === undefined)
      throw new MillraceError('`keySchema` needs `key`, unless the sink is given a table. Add it.');
    if (ofKeys) maker.addKey = await ofKeys(signal);
    if (ofValues) maker.addValue = await ofValues(signal);
  };
}

/**
 * One worker writes all the messages of a key, which keeps their order. One without a key stays where it is. A record
 * that does not fit its schema is found here, where it can still be a reject.
 */
function routed<T, Value>(sink: Sink<T>, maker: MessageMaker<T, Value>, loadSchemas: LoadSchemas | undefined): Sink<T> {
  let here = 0;
  return {
    ...sink,
    async open(context) {
      here = (context.worker + 0.5) / context.workers;
      await loadSchemas?.(context);
      return sink.open(context);
    },
    route(record) {
      try {
        if (loadSchemas !== undefined) maker.checkValue(record);
        const hash = maker.keyHashOf(record);
        return hash === undefined ? here : hash / 2 ** 31;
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
