/**
 * Where a job keeps its checkpoints: whole files under one flat set of names, used by one job at a time. Calls come
 * from the thread that started the job, several at once. A failed `write` is tried again at the next checkpoint.
 * `signal` aborts when nothing waits for the call any more.
 */
export interface CheckpointStorage {
  /** Names the storage in messages, so it must hold no secret. */
  readonly location: string;
  /** The names of all the files. A `write` that has resolved shows here. */
  list(signal: AbortSignal): Promise<string[]>;
  /** The file appears whole or not at all, and is durable once this resolves. It replaces any with that name. */
  write(name: string, chunks: AsyncIterable<Uint8Array>, sizeBytes: number, signal: AbortSignal): Promise<void>;
  size(name: string, signal: AbortSignal): Promise<number>;
  /** Returns exactly `sizeBytes` bytes. The range always lies within the file. */
  read(name: string, offset: number, sizeBytes: number, signal: AbortSignal): Promise<Uint8Array>;
  /** A file that is not there is no error. */
  remove(name: string, signal: AbortSignal): Promise<void>;
}
