/**
 * Files of key hashes: each dynamic bucket's index, and the hashes of each data file that waits for its commit. They never
 * change, so they can be cached by their paths.
 */
import type { TableFolder } from '../folder.js';
import type { FileEntry } from '../format/manifest-records.js';
import { decodeHashes, encodeHashes, type Hashes } from './sorted-hashes.js';

const DEFAULT_LIMIT_BYTES = 32 * 1024 * 1024;
/** What the cache holds for a file besides its hashes. */
const ENTRY_BYTES = 400;

/** The commit removes this file, so a writer can tell by it whether the data file has been committed. */
export function pendingHashesPath({ _FILE }: FileEntry): string {
  return `millrace/hashes-${_FILE._FILE_NAME.replace(/\.parquet$/, '')}`;
}

export class HashFiles {
  limitBytes: number = DEFAULT_LIMIT_BYTES;
  /** By partition, the one that was used last at the end, and then by path. */
  private readonly partitions = new Map<string, Map<string, Hashes>>();
  private heldBytes = 0;

  constructor(private readonly folder: TableFolder) {}

  get sizeBytes(): number {
    return this.heldBytes;
  }

  async read(partition: Buffer, path: string, sizeBytes?: number): Promise<Hashes> {
    const held = this.filesOf(partition).get(path);
    if (held !== undefined) return held;
    const bytes = await this.folder.readWhole(path, sizeBytes);
    if (bytes.length % 4 !== 0) throw this.folder.damaged(path, 'it is cut short');
    const hashes = decodeHashes(bytes);
    this.hold(partition, path, hashes);
    return hashes;
  }

  async write(partition: Buffer, path: string, hashes: Hashes): Promise<void> {
    await this.folder.store.write(path, encodeHashes(hashes));
    this.hold(partition, path, hashes);
  }

  /** Lets go of the partition's files for which `isStale` holds. */
  forget(partition: Buffer, isStale: (path: string) => boolean): void {
    const files = this.filesOf(partition);
    for (const path of files.keys()) if (isStale(path)) this.release(files, path);
  }

  /**
   * Other partitions make room, but not the file's own. Each flush goes through all of those in turn, so a cache that
   * dropped the oldest would never have the next.
   */
  private hold(partition: Buffer, path: string, hashes: Hashes): void {
    const own = this.filesOf(partition);
    const fits = (): boolean => this.heldBytes + weigh(hashes) <= this.limitBytes;
    for (const [name, files] of this.partitions) {
      if (files === own || fits()) break;
      for (const each of files.keys()) this.release(files, each);
      this.partitions.delete(name);
    }
    if (own.has(path) || !fits()) return;
    own.set(path, hashes);
    this.heldBytes += weigh(hashes);
  }

  private release(files: Map<string, Hashes>, path: string): void {
    this.heldBytes -= weigh(files.get(path)!);
    files.delete(path);
  }

  private filesOf(partition: Buffer): Map<string, Hashes> {
    const name = partition.toString('hex');
    const files = this.partitions.get(name) ?? new Map<string, Hashes>();
    this.partitions.delete(name);
    const [oldest] = this.partitions;
    if (oldest?.[1].size === 0) this.partitions.delete(oldest[0]);
    return this.partitions.set(name, files).get(name)!;
  }
}

function weigh(hashes: Hashes): number {
  return ENTRY_BYTES + hashes.buffer.byteLength;
}
