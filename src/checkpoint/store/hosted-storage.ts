import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { hostedCalls } from '../../base/hosted-call.js';
import type { CheckpointStorage } from '../../contracts/checkpoint-storage.js';
import type { RemoteStorage } from './spooled-files.js';

const CHUNK_BYTES = 1024 * 1024;

/** The main thread's side of a user's storage. Writing a segment, of any size, may take longer than `limitMs`. */
export function hostedStorage(storage: CheckpointStorage, signal: AbortSignal, limitMs: number): RemoteStorage {
  const call = hostedCalls(`The checkpoint storage ${storage.location}`, signal, limitMs);
  return {
    list: () => call('list its files', () => storage.list(signal)),
    size: (name) => call(`find ${name}`, () => storage.size(name, signal)),
    remove: (name) => call(`remove ${name}`, async () => void (await storage.remove(name, signal))),
    read: (name, offset, sizeBytes) =>
      call(`read ${name}`, async () => {
        const bytes = await storage.read(name, offset, sizeBytes, signal);
        // A view would take its whole buffer to the other thread.
        if (bytes?.length === sizeBytes) return new Uint8Array(bytes);
        throw new RangeError(`It gave ${bytes?.length} bytes where ${sizeBytes} were asked for.`);
      }),
    upload: (name, path) =>
      call(
        `write ${name}`,
        async () => {
          const chunks = {
            [Symbol.asyncIterator]: () =>
              createReadStream(path, { highWaterMark: CHUNK_BYTES })[Symbol.asyncIterator](),
          };
          await storage.write(name, chunks, (await stat(path)).size, signal);
        },
        !name.endsWith('.segment'),
      ),
  };
}
