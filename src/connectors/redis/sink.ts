import { crc32 } from 'node:zlib';
import type { Redis } from 'ioredis';
import { unlessAborted } from '../../base/async/abort.js';
import { outlasting, type Service } from '../../base/async/outage-retry.js';
import { checkFunction, checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError, placed, show } from '../../base/errors.js';
import type { RowChange, Sink } from '../../contracts/connector.js';
import { jsonText } from '../../formats/json/lines.js';
import { isDeletion, keyValuesOf, withoutKind } from '../changes.js';
import { type RedisAccess, serviceOf } from './access.js';
import { bufferOf, connectTo } from './connection.js';

/** Each record replaces the whole value of one key. Writes do not wait for a checkpoint, and a restart repeats some. */
export interface RedisOptions<T> extends RedisAccess {
  /** Goes before each key, such as `'revenue:'`. */
  prefix?: string;
  /** It is called more than once for a record, and must give the same each time. */
  key(record: T): string;
  /** `null` deletes the key. */
  value(record: T): string | Uint8Array | null;
  /** How long a key lives after each write, by the server's clock. Without it, for ever. */
  expire?: Duration;
}

interface Target {
  readonly access: RedisAccess;
  readonly service: Service;
  readonly prefix: string;
  readonly expireMs: number | undefined;
}

type Values = Map<string, string | Buffer | null>;

const MEND_SURROGATE = 'It has a lone surrogate, which UTF-8 cannot hold. Mend it, as with toWellFormed().';

/** Sets a key for each record, in the order of the records. After a crash it writes the latest ones again. */
export function redis<T>(options: RedisOptions<T>): Sink<T>;
/** For `table.to`. By default a row is stored as JSON, under `prefix` and its key fields. A deletion deletes the key. */
export function redis<T extends RowChange>(options: RedisAccess & Partial<RedisOptions<T>>): Sink<T>;
export function redis<T>(options: RedisAccess & Partial<RedisOptions<T>>): Sink<T> {
  checkOptions('redis()', options, ['url', 'tls', 'prefix', 'key', 'value', 'expire', 'retryFor']);
  const { url, tls, prefix = '', key, value, expire } = options;
  const service = serviceOf(options);
  if (typeof prefix !== 'string' || !prefix.isWellFormed()) {
    throw new MillraceError(`\`prefix\` is ${show(prefix)}. Give it text, such as 'revenue:'.`);
  }
  if (key !== undefined) checkFunction('`key`', key);
  if (value !== undefined) checkFunction('`value`', value);
  const expireMs = expire === undefined ? undefined : durationMs('`expire`', expire, 'positive');
  const target = { access: { url, tls }, service, prefix, expireMs };

  const forTable = (fields: readonly string[]): Sink<T & RowChange> => {
    if (key === undefined && options.prefix === undefined) {
      throw new MillraceError("redis() needs a `prefix` for the table's keys, such as 'revenue:', or else `key`.");
    }
    const rowOf = value ?? ((change: T & RowChange) => jsonText(withoutKind(change)));
    const keyOf = key ?? ((change: T & RowChange) => joined(keyValuesOf(change, fields)));
    return sinkOf<T & RowChange>(target, keyOf, (change) => (isDeletion(change) ? null : rowOf(change)));
  };
  if (key !== undefined && value !== undefined) return { ...sinkOf(target, key, value), forTable };
  return { guarantee: 'idempotent', open: refuseStream, forTable };
}

function refuseStream(): never {
  throw new MillraceError(
    "redis() needs `key` and `value` to write a stream. Give it both, or pass it to a table's `to`, which needs only `prefix`.",
  );
}

/** Several fields are joined by colons, and so their own colons are escaped. */
function joined(values: readonly unknown[]): string {
  if (values.length === 1) return String(values[0]);
  return values.map((value) => String(value).replace(/[%:]/g, encodeURIComponent)).join(':');
}

function sinkOf<T>(
  { access, service, prefix, expireMs }: Target,
  keyOf: RedisOptions<T>['key'],
  givenValueOf: RedisOptions<T>['value'],
): Sink<T> {
  const storedValueOf = (record: T): string | Buffer | null => {
    try {
      const value = givenValueOf(record);
      if (value === null || (typeof value === 'string' && value.isWellFormed())) return value;
      if (value instanceof Uint8Array) return bufferOf(value);
      if (typeof value === 'string') throw new MillraceError(`\`value\` returned ${show(value)}. ${MEND_SURROGATE}`);
      throw new MillraceError(
        `\`value\` returned ${show(value)}. Return a string or bytes, or null to delete the key.`,
      );
    } catch (error) {
      throw placed(error, { record: show(record) });
    }
  };

  return {
    guarantee: 'idempotent',
    // With one writer for each key, its last record is the one that stays.
    route(record) {
      const key = keyOf(record);
      if (typeof key === 'string' && key.isWellFormed()) return crc32(key) / 2 ** 32;
      return `\`key\` returned ${show(key)}. ${typeof key === 'string' ? MEND_SURROGATE : 'Return a string.'}`;
    },
    async open({ signal }) {
      let client: Redis | undefined;
      const send = (action: string, values: Values): Promise<void> =>
        outlasting(service, action, signal, async () => {
          client ??= await connectTo(access, signal);
          await unlessAborted(store(client, values, expireMs), signal).catch((error: unknown) => {
            client?.disconnect();
            client = undefined;
            throw error;
          });
        });
      await send('connect', new Map());
      return {
        write: (records) =>
          send('write', new Map(records.map((record) => [prefix + keyOf(record), storedValueOf(record)]))),
        close: () => client?.disconnect(),
      };
    },
  };
}

async function store(client: Redis, values: Values, expireMs: number | undefined): Promise<void> {
  const pipeline = client.pipeline();
  const deleted: string[] = [];
  const lasting: (string | Buffer)[] = [];
  for (const [key, value] of values) {
    if (value === null) deleted.push(key);
    else if (expireMs === undefined) lasting.push(key, value);
    else pipeline.set(key, value, 'PX', expireMs);
  }
  if (deleted.length > 0) pipeline.unlink(deleted);
  if (lasting.length > 0) pipeline.mset(lasting);
  // A pipeline resolves even if its commands have failed.
  for (const [error] of (await pipeline.exec()) ?? []) if (error !== null) throw error;
}
