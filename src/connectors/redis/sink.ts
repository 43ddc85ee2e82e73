import { crc32 } from 'node:zlib';
import type { Redis } from 'ioredis';
import { unlessAborted } from '../../base/abort.js';
import { checkFunction, checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError, placed, show } from '../../base/errors.js';
import { outlasting } from '../../base/outage-retry.js';
import type { Sink } from '../../contracts/connector.js';
import { type RedisAccess, serviceOf } from './access.js';
import { bufferOf, connectTo } from './connection.js';

/** Each record replaces the whole value of one key. Writes do not wait for a checkpoint, and a restart repeats some. */
export interface RedisOptions<T> extends RedisAccess {
  /** It is called more than once for a record, and must give the same each time. */
  key(record: T): string;
  /** `null` deletes the key. */
  value(record: T): string | Uint8Array | null;
  /** How long a key lives after each write, by the server's clock. Without it, for ever. */
  expire?: Duration;
}

type Values = Map<string, string | Buffer | null>;

const MEND_SURROGATE = 'It has a lone surrogate, which UTF-8 cannot hold. Mend it, as with toWellFormed().';

/** Sets a key for each record, in the order of the records. After a crash it writes the latest ones again. */
export function redis<T>(options: RedisOptions<T>): Sink<T> {
  checkOptions('redis()', options, ['url', 'key', 'value', 'expire', 'retryFor']);
  const service = serviceOf(options);
  const keyOf = checkFunction<RedisOptions<T>['key']>('`key`', options.key);
  const givenValueOf = checkFunction<RedisOptions<T>['value']>('`value`', options.value);
  const expireMs = options.expire === undefined ? undefined : durationMs('`expire`', options.expire, 'positive');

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
          client ??= await connectTo(options.url, signal);
          await unlessAborted(store(client, values, expireMs), signal).catch((error: unknown) => {
            client?.disconnect();
            client = undefined;
            throw error;
          });
        });
      await send('connect', new Map());
      return {
        write: (records) => send('write', new Map(records.map((record) => [keyOf(record), storedValueOf(record)]))),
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
