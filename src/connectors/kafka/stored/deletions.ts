/** Tells a tombstone whose deletion has been read from one whose deletion compaction has removed. */
import { crc32 } from 'node:zlib';
import type { Message } from '../source/batches.js';

/**
 * A tombstone is its producer's next message after the deletion, so about one key waits for each producer. The limit is
 * for producers that send no tombstones. A key that is dropped too early gives its deletion again, and loses nothing.
 */
const MAX_KEYS = 256;

/** The keys of one partition whose last event was a deletion, and whose tombstone has not come. */
export class Deletions {
  /** The CRC-32 of each key, oldest first. Positions hold the array, so it is replaced and never changed. */
  constructor(public keyCrcs: readonly number[] = []) {}

  has(message: Message): boolean {
    return this.keyCrcs.length > 0 && message.keyLength >= 0 && this.keyCrcs.includes(keyCrcOf(message));
  }

  add(message: Message): void {
    if (message.keyLength < 0) return;
    this.remove(message);
    this.keyCrcs = [...this.keyCrcs.slice(1 - MAX_KEYS), keyCrcOf(message)];
  }

  remove(message: Message): void {
    if (this.has(message)) this.keyCrcs = this.keyCrcs.toSpliced(this.keyCrcs.indexOf(keyCrcOf(message)), 1);
  }
}

function keyCrcOf({ chunk, keyAt, keyLength }: Message): number {
  return crc32(chunk.bytes.subarray(keyAt, keyAt + keyLength));
}
