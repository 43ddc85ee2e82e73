import type { Redis } from 'ioredis';
import { unlessAborted } from '../../base/abort.js';
import { importPeer } from '../peer.js';

/** How long a server may be silent while it owes an answer. */
const SILENCE_MS = 20_000;

/** One connection, which is never made again: whoever uses it has to know that it was lost. */
export async function connectTo(url: string, signal: AbortSignal): Promise<Redis> {
  const { Redis } = await importPeer('millrace/redis', 'ioredis', () => import('ioredis'));
  const client = new Redis(url, {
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

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
