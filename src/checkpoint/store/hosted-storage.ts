import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { hostedCalls } from '../../base/async/hosted-call.js';
import type { CheckpointStorage } from '../../contracts/checkpoint-storage.js';

const CHUNK_BYTES = 1024 * 1024;

/** A user's storage in a form that another thread can call: with no signal, and a local file in place of a stream. */
export type HostedStorage = ReturnType<typeof hostedStorage>;

/** The main thread's side of a user's storage. Writing a segment, of any size, may take longer than `limitMs`. */
export function hostedStorage(storage: CheckpointStorage, signal: AbortSignal, limitMs: number) {
  const call = hostedCalls(`The checkpoint storage ${storage.location}`, signal, limitMs);
  const upload = async (name: string, path: string): Promise<void> => {
    const read = () => createReadStream(path, { highWaterMark: CHUNK_BYTES })[Symbol.asyncIterator]();
    await storage.write(name, { [Symbol.asyncIterator]: read }, (await stat(path)).size, signal);
  };
  return {
    list: () => call('list its files', () => storage.list(signal)),
    size: (name: string) => call(`find ${name}`, () => storage.size(name, signal)),
    remove: (name: string) => call(`remove ${name}`, async () => void (await storage.remove(name, signal))),
    read: (name: string, offset: number, sizeBytes: number) =>
      call(`read ${name}`, async () => {
        const bytes = await storage.read(name, offset, sizeBytes, signal);
        // Copy the bytes, since a view would send its whole buffer to the other thread.
        if (bytes?.length === sizeBytes) return new Uint8Array(bytes);
        throw new RangeError(`It gave ${bytes?.length} bytes where ${sizeBytes} were asked for.`);
      }),
    upload: (name: string, path: string) => call(`write ${name}`, () => upload(name, path), !name.endsWith('.segment')),
  };
}
