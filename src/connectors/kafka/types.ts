/** The public types of `millrace/kafka`. */

import type { OutageOptions } from '../../base/async/outage-retry.js';
import type { Duration } from '../../base/duration.js';
import type { CsvColumns } from '../../formats/cells/column-types.js';
import type { SpellingOptions } from '../files/spellings.js';
import type { KafkaSchema, SchemaRegistry } from './registry/types.js';

/** How to reach a cluster. Spread one such object into the options of each source and sink. */
export interface KafkaConnection extends OutageOptions {
  /** Some of its brokers, each as `host:port`: a list, or one string with commas. */
  brokers: string | readonly string[];
  /** What brokers know the job by in their logs and quotas. The default is `'millrace'`. */
  clientId?: string;
  /** `true` trusts the authorities that Node does. Certificates and keys are PEM text, not paths. */
  tls?:
    | boolean
    | {
        ca?: string | Buffer;
        cert?: string | Buffer;
        key?: string | Buffer;
        passphrase?: string;
        servername?: string;
        rejectUnauthorized?: boolean;
      };
  /**
   * How to sign in. The default is not to. `PLAIN` and `OAUTHBEARER` send the secret as it is, so use them with `tls`.
   */
  sasl?:
    | { mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512'; username: string; password: string }
    | {
        mechanism: 'OAUTHBEARER';
        token: string | (() => string | Promise<string>);
        extensions?: Readonly<Record<string, string>>;
      };
}

/** A message may have several headers of one name. */
export type KafkaHeader = readonly [name: string, value: Uint8Array | null];

/** A committed message, decoded. Its `time` is event time only if the `time` option of `flow.from` names it. */
export interface KafkaRecord<Value, Key = string> {
  key: Key | null;
  /** Null in a tombstone. */
  value: Value | null;
  headers: KafkaHeader[];
  topic: string;
  partition: number;
  offset: number;
  /** The message's timestamp, in milliseconds since 1970. */
  time: number;
}

/** Offsets are kept in the job's checkpoints. The source joins no consumer group, even with `group`. */
export interface TopicOptions extends KafkaConnection {
  /** They must exist. A topic that a checkpoint has read cannot be taken out while the job resumes from that. */
  topic: string | readonly string[];
  /** Where to begin in a topic that the checkpoint does not know. The default is `'earliest'`. */
  from?: 'earliest' | 'latest' | { time: number } | { group: string };
  /**
   * With `false`, it ends at the offsets that were present when the job started. A finished job that is run again
   * reads on from there. The default is `true`.
   */
  follow?: boolean;
  /** A consumer group that is given the offsets of each checkpoint, for tools that watch lag. */
  group?: string;
  /** How often to look for new partitions. The default is `'30s'`. */
  discoverEvery?: Duration;
}

/** What to read, and how to decode it. Values are JSON unless there is a `registry` or a `decode`. */
export interface KafkaSourceOptions<Value, Key = string> extends TopicOptions {
  /** Values are Avro or JSON, and start with the id of their schema in this registry. */
  registry?: SchemaRegistry;
  /** An Avro schema, or its JSON text, that all values are read as. The default is each value's own. */
  readerSchema?: object | string;
  /** The default parses JSON. A message for which it throws is a reject. It is not called for a tombstone. */
  decode?: (bytes: Buffer) => Value;
  /**
   * What the default decoder makes of an integer beyond ±(2^53 − 1); `'number'` rounds it. Without this, its message is
   * a reject. Smaller integers are always numbers.
   */
  largeIntegers?: 'bigint' | 'string' | 'number';
  /** The default is `'text'`, in which a key that is not UTF-8 has half a surrogate pair for each byte from 128 up. */
  keyFormat?: 'registry' | (string extends Key ? 'text' : never) | (Uint8Array extends Key ? 'bytes' : never);
  /** In place of `keyFormat`. A message for which it throws is a reject. */
  decodeKey?: (bytes: Buffer) => Key;
}

/** For `kafkaSource` to read declared columns from each message's JSON. */
export interface KafkaColumnsOptions<Columns extends CsvColumns, Key = string>
  extends Omit<KafkaSourceOptions<never, Key>, 'decode' | 'largeIntegers'>,
    SpellingOptions {
  /** The fields to read, with the types of `csv()`. */
  columns: Columns;
}

type Bytes = string | Uint8Array;

/** What a record's message holds. Strings are sent as UTF-8. */
export interface MessageOptions<T, Value> {
  /** The default is the record itself, or a table's row without `_kind`. Null makes a tombstone, as a deletion does. */
  value?: (record: T) => Value | null;
  /** The default writes JSON. It is not called for a tombstone. */
  encode?: (value: Value) => Bytes;
  /** An object or, to repeat a name, a list of `[name, value]`. The default is none. */
  headers?: (record: T) => Readonly<Record<string, Bytes | null>> | readonly (readonly [string, Bytes | null])[];
  /** In milliseconds since 1970. The default is when the sink took the record. */
  time?: (record: T) => number;
  /** At most the topic's `max.message.bytes`. The default is 1,000,000. */
  maxMessageBytes?: number;
}

interface PlainKeyOptions<T> {
  /** Messages with one key go to one partition, in order. With `table.to`, the default is the key fields as JSON. */
  key?: (record: T) => Bytes | null;
  keySchema?: never;
}

interface SchemaKeyOptions<T> {
  /** Gives a value of `keySchema`, or null. With `table.to`, the default is an object of the key fields. */
  key?: (record: T) => unknown;
  /** Keys are written with this schema, through `registry`. */
  keySchema: KafkaSchema;
}

interface ExactlyOnceOptions {
  /** The default. Messages appear once their checkpoint is complete, and readers must use `read_committed`. */
  guarantee?: 'exactly-once';
  /** Starts the sink's transactional id and the name of its marker's group. No other job on the cluster may use it. */
  transactionalIdPrefix: string;
  /** How long a crashed job's open transaction may hold the topic's readers back. The default is `'1m'`. */
  transactionTimeout?: Duration;
  /**
   * What a restart does with its checkpoint's messages if Kafka no longer says whether it has them. It acts once. If the
   * last run had it already, add the checkpoint's number, as in `'skip@41'`.
   */
  whenMarkerMissing?: 'fail' | 'resend' | 'skip' | `${'resend' | 'skip'}@${number}`;
}

interface AtLeastOnceOptions {
  /** Messages are sent as they come, with no transaction. A restart repeats those since the last checkpoint. */
  guarantee: 'at-least-once';
  transactionalIdPrefix?: never;
  transactionTimeout?: never;
  whenMarkerMissing?: never;
}

/** The topic must exist. Unless `guarantee` is `'at-least-once'`, `transactionalIdPrefix` is needed too. */
export type KafkaSinkOptions<T, Value = T> = KafkaConnection &
  MessageOptions<T, Value> & {
    topic: string;
    /** The default is `'none'`. */
    compression?: 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';
    /** A `time` that is further ahead of the clock when its message is sent is lowered to that. The default is no limit. */
    maxTimeAhead?: Duration;
    /** Values are written with a schema that this registry has, unless there is an `encode`. */
    registry?: SchemaRegistry;
    /** The schema of the values. The default is the latest of the subject `TOPIC-value`. */
    schema?: KafkaSchema;
  } & (PlainKeyOptions<T> | SchemaKeyOptions<T>) &
  (ExactlyOnceOptions | AtLeastOnceOptions);
