import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import type { Redis } from 'ioredis';
import { unlessAborted } from '../../base/async/abort.js';
import { importPeer } from '../peer.js';
import type { RedisAccess } from './access.js';

/** How long a server may be silent while it owes an answer. */
const SILENCE_MS = 20_000;

/** One connection, which is never made again: whoever uses it has to know that it was lost. */
export async function connectTo({ url, tls }: RedisAccess, signal: AbortSignal): Promise<Redis> {
  const { Redis } = await importPeer('millrace/redis', 'ioredis', () => import('ioredis'));
  const client = new Redis(url, {
    ...(url.startsWith('rediss:') && { tls: { ...serverNameOf(url), ...tls } }),
    protocol: 2,
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 0,
  });
  // The reason comes only as an event. And if the database cannot be selected, the client would go on in database 0.
  let failure: unknown;
  client.on('error', (error) => {
    failure ??= error;
  });
  await unlessAborted(client.connect(), signal).catch((error: unknown) => {
    failure ??= error;
  });
  if (failure === undefined) return client;
  client.disconnect();
  throw failure;
}

/** Hosted services and proxies route by this name, which the client does not send by itself. An address is no name. */
function serverNameOf(url: string): ConnectionOptions {
  const { hostname } = new URL(url);
  return hostname.startsWith('[') || isIP(hostname) ? {} : { servername: hostname };
}

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
