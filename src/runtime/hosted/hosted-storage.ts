import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { CheckpointStorage } from '../../contracts/checkpoint-storage.js';
import { type HostedCall, hostedCalls } from './hosted-call.js';

const CHUNK_BYTES = 1024 * 1024;

/** The main thread's side of a user's storage. Writing a segment, of any size, may take longer than `limitMs`. */
export class HostedStorage {
  private readonly call: HostedCall;

  constructor(
    private readonly storage: CheckpointStorage,
    private readonly signal: AbortSignal,
    limitMs: number,
  ) {
    this.call = hostedCalls(`The checkpoint storage ${storage.location}`, signal, limitMs);
  }

  list(): Promise<string[]> {
    return this.call('list its files', () => this.storage.list(this.signal));
  }

  size(name: string): Promise<number> {
    return this.call(`find ${name}`, () => this.storage.size(name, this.signal));
  }

  async remove(name: string): Promise<void> {
    await this.call(`remove ${name}`, () => this.storage.remove(name, this.signal));
  }

  read(name: string, offset: number, sizeBytes: number): Promise<Uint8Array> {
    return this.call(`read ${name}`, async () => {
      const bytes = await this.storage.read(name, offset, sizeBytes, this.signal);
      // A view would take its whole buffer to the other thread.
      if (bytes?.length === sizeBytes) return new Uint8Array(bytes);
      throw new RangeError(`It gave ${bytes?.length} bytes where ${sizeBytes} were asked for.`);
    });
  }

  /** Writes the local file at `path`. */
  async upload(name: string, path: string): Promise<void> {
    const chunks = {
      [Symbol.asyncIterator]: () => createReadStream(path, { highWaterMark: CHUNK_BYTES })[Symbol.asyncIterator](),
    };
    const write = async (): Promise<void> => this.storage.write(name, chunks, (await stat(path)).size, this.signal);
    await this.call(`write ${name}`, write, !name.endsWith('.segment'));
  }
}
