import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { RemoteStorage } from '../checkpoint/spooled-files.js';
import { unlessAborted } from '../core/abort.js';
import { MillraceError, placed } from '../core/errors.js';
import type { CheckpointStorage } from '../core/storage.js';
import { timerDelay } from './requests.js';

const CHUNK_BYTES = 1024 * 1024;

/**
 * The main thread's side of a user's storage. No call keeps the storage thread waiting once `signal` aborts, or for
 * more than `limitMs`, which is what ends a recovery that hangs. Writing a segment, of any size, has no such limit.
 */
export function hostedStorage(storage: CheckpointStorage, signal: AbortSignal, limitMs: number): RemoteStorage {
  const call = async <T>(action: string, work: () => Promise<T>, isLimited: boolean = true): Promise<T> => {
    const overdue = new AbortController();
    const giveUp = (): void => overdue.abort(new DOMException(`No answer came in ${limitMs} ms.`, 'TimeoutError'));
    const timer = isLimited ? setTimeout(giveUp, timerDelay(limitMs)) : undefined;
    try {
      signal.throwIfAborted();
      return await unlessAborted(unlessAborted(Promise.resolve(work()), overdue.signal), signal);
    } catch (cause) {
      const problem = `The checkpoint storage ${storage.location} could not ${action}. ${placed(cause, {}).problem}`;
      throw new MillraceError(problem, {}, { cause });
    } finally {
      clearTimeout(timer);
    }
  };
  return {
    list: () => call('list its files', () => storage.list()),
    size: (name) => call(`find ${name}`, () => storage.size(name)),
    remove: (name) => call(`remove ${name}`, async () => void (await storage.remove(name))),
    read: (name, offset, sizeBytes) =>
      call(`read ${name}`, async () => {
        const bytes = await storage.read(name, offset, sizeBytes);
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
          await storage.write(name, chunks, (await stat(path)).size);
        },
        !name.endsWith('.segment'),
      ),
  };
}
