/**
 * A hash holds the values, and a sorted set their keys in order. Both also hold a token of the `open` that made them,
 * which every call checks: Redis evicts and flushes whole keys, so with the token all the entries are there.
 */
import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { outlasting, redacted } from '../../base/async/outage-retry.js';
import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { OpenStateStore, StateChange, StateEntry, StateStore } from '../../contracts/state-store.js';
import { type RedisAccess, serviceOf } from './access.js';
import { bufferOf, connectTo } from './connection.js';

/** The job discards what `prefix` holds at each start, and fills it anew, so the server need not persist it. */
export interface RedisStoreOptions extends RedisAccess {
  /** Begins the names of its two keys. Each job needs its own. */
  prefix: string;
}

/** An entry's name is this and its key, so none is a token, which is hexadecimal. */
const ENTRY = Buffer.from('=');
const FROM = Buffer.from('[=');
const UP_TO = Buffer.from('(=');
const LOST = 'its entries were evicted or deleted, or another job has the same `prefix`';

/** The keys are the hash and the set, and the first argument is the token. */
const CHECK = `
  if not (redis.call('HGET', KEYS[1], ARGV[1]) and redis.call('ZSCORE', KEYS[2], ARGV[1])) then return false end`;
const SCRIPTS = {
  begin: `
    redis.call('UNLINK', KEYS[1], KEYS[2])
    redis.call('HSET', KEYS[1], ARGV[1], '')
    return redis.call('ZADD', KEYS[2], 0, ARGV[1])`,
  scan: `${CHECK}
    local found = {}
    for i, name in ipairs(redis.call('ZRANGEBYLEX', KEYS[2], ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])) do
      found[i] = {name, redis.call('HGET', KEYS[1], name)}
    end
    return found`,
  // The second argument is how many names follow that are to be removed. Then come names and values.
  write: `${CHECK}
    local removed = tonumber(ARGV[2])
    for i = 3, 2 + removed do
      redis.call('HDEL', KEYS[1], ARGV[i])
      redis.call('ZREM', KEYS[2], ARGV[i])
    end
    for i = 3 + removed, #ARGV, 2 do
      if redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) == 1 then redis.call('ZADD', KEYS[2], 0, ARGV[i]) end
    end
    return 1`,
  end: `${CHECK}
    return redis.call('UNLINK', KEYS[1], KEYS[2])`,
};

/** For `stateStore`: state that does not fit in `memory` goes to Redis. A lost connection restarts the job. */
export function redisStore(options: RedisStoreOptions): StateStore {
  checkOptions('redisStore()', options, ['url', 'tls', 'prefix', 'retryFor']);
  const service = serviceOf(options);
  const { url, tls, prefix } = options;
  if (typeof prefix !== 'string' || prefix === '') {
    throw new MillraceError(`\`prefix\` is ${show(prefix)}. Give it a name that no other job uses, such as 'orders'.`);
  }
  return {
    location: `${show(prefix)} in ${service.address}`,
    open: (signal) =>
      outlasting(service, 'open the state store', signal, async () => {
        const client = await connectTo({ url, tls }, signal);
        // A `close` that a silent server holds up would keep the process alive after the job.
        const disconnect = (): void => client.disconnect();
        signal.addEventListener('abort', disconnect);
        client.once('end', () => signal.removeEventListener('abort', disconnect));
        const store = new OpenRedisStore(client, prefix, service.secrets);
        await store.run('begin', []).catch((error: unknown) => {
          client.disconnect();
          throw error;
        });
        return store;
      }),
  };
}

class OpenRedisStore implements OpenStateStore {
  readonly #client: Redis;
  private readonly keys: readonly [values: string, order: string];
  private readonly token = randomUUID();

  constructor(
    client: Redis,
    prefix: string,
    private readonly secrets: () => readonly (string | undefined)[],
  ) {
    this.#client = client;
    this.keys = [`${prefix}:values`, `${prefix}:order`];
  }

  async get(key: Uint8Array): Promise<Uint8Array | undefined> {
    const [token, value] = await this.checked(this.#client.hmgetBuffer(this.keys[0], this.token, nameOf(key)));
    if (token === null) throw new Error(LOST);
    return value ?? undefined;
  }

  async scan(from: Uint8Array, to: Uint8Array, limit: number): Promise<StateEntry[]> {
    const range = [Buffer.concat([FROM, from]), Buffer.concat([UP_TO, to]), limit];
    const found = (await this.checked(this.run('scan', range))) as [Buffer, Buffer][];
    return found.map(([name, value]) => ({ key: name.subarray(ENTRY.length), value }));
  }

  async write(changes: readonly StateChange[]): Promise<void> {
    const removed = changes.flatMap(({ key, value }) => (value === undefined ? [nameOf(key)] : []));
    const set = changes.flatMap(({ key, value }) => (value === undefined ? [] : [nameOf(key), bufferOf(value)]));
    await this.checked(this.run('write', [removed.length, ...removed, ...set]));
  }

  async close(): Promise<void> {
    await this.run('end', []).catch(() => {});
    this.#client.disconnect();
  }

  run(script: keyof typeof SCRIPTS, args: (Buffer | number)[]): Promise<unknown> {
    return this.#client.callBuffer('EVAL', [SCRIPTS[script], 2, ...this.keys, this.token, ...args]);
  }

  /** The client's own error holds the whole command. */
  private async checked<T>(reply: Promise<T | null>): Promise<T> {
    const value = await reply.catch((error: Error) => {
      throw new Error(
        this.#client.status === 'ready' ? redacted(error.message, this.secrets()) : 'the connection was lost',
      );
    });
    if (value === null) throw new Error(LOST);
    return value;
  }
}

function nameOf(key: Uint8Array): Buffer {
  return Buffer.concat([ENTRY, key]);
}
