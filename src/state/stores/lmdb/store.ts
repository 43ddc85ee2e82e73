/**
 * A partition's LMDB, as its worker reads it. Only the storage thread writes: a thread that dies inside a write
 * deadlocks the process, and workers run user code.
 */
import type { BlockStore, BlockWrite, FoundRoot } from '../partition-store.js';
import { type Database, keyOfBlock, openDatabase } from './database.js';

export class LmdbStore implements BlockStore {
  private database: Database | undefined = undefined;
  /** The buffer into which lmdb copies each value, and the same as words. */
  private bytes: Buffer | undefined = undefined;
  private words: Int32Array = new Int32Array(0);

  /** `writer` forwards to an `LmdbWriter` on the same path. */
  constructor(
    private readonly path: string,
    private readonly writer: Required<Pick<BlockStore, 'open' | 'write' | 'saveRoot'>>,
  ) {}

  async open(mayReuse: boolean): Promise<FoundRoot | undefined> {
    const found = await this.writer.open(mayReuse);
    if (found !== undefined) this.database = openDatabase(this.path, true);
    return found;
  }

  saveRoot(checkpoint: number, root: Float64Array): Promise<void> {
    return this.writer.saveRoot(checkpoint, root);
  }

  async write(write: BlockWrite): Promise<void> {
    await this.writer.write(write);
    this.database ??= openDatabase(this.path, true);
    this.database.resetReadTxn();
  }

  get(id: number): Int32Array | undefined {
    const bytes = this.database?.getBinaryFast(keyOfBlock(id));
    if (bytes === undefined) return undefined;
    // lmdb overrides `length` on the buffer that it reuses, but not `byteLength`.
    if (bytes !== this.bytes) this.words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.byteLength >> 2);
    this.bytes = bytes;
    return this.words;
  }

  async close(): Promise<void> {
    await this.database?.close();
  }
}
