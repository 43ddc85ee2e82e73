import { invariant } from '../../base/errors.js';
import { giveBackSharedBuffer, takeSharedBuffer } from '../memory/buffers.js';
import type { BlockStore } from '../stores/partition-store.js';

/** The most words of a block that still fits one page of LMDB. Reading a value copies all of it. */
export const PAGE_WORDS = 1018;

/** Consecutive blocks, in a part of a buffer that the storage thread can read. */
interface Batch {
  readonly first: number;
  readonly buffer: Int32Array;
  /** Where in it each block starts, and then where the last one ends. */
  readonly starts: number[];
}

/**
 * One partition's blocks, which never change and have rising ids. A block can be read as soon as it has been added.
 *
 * A checkpoint saves a root, which lists the blocks that were in use at its barrier. A block is removed only once no
 * root that a restart may need lists it. So going back to a checkpoint is reading its root.
 */
export class Blocks {
  /** The id of the next block. */
  end = 0;
  /** The bytes that the store has been sent, and has not acknowledged. */
  unwrittenBytes = 0;

  /** The batches that the store may not have yet, oldest first. */
  private readonly unwritten: Batch[] = [];
  private open: Batch | undefined = undefined;
  /** These hold ranges of ids, each as its first and its end. The first can go now. */
  private removable: number[] = [];
  /** No longer in use, but listed by the latest root. */
  private inLatestRoot: number[] = [];
  /** Listed only by earlier roots, which are needed until the latest one's checkpoint is complete. */
  private inEarlierRoots: number[] = [];
  /** No root lists a block from this id on. */
  private rootEnd = 0;

  /** `sent` gets the promise of each write. */
  constructor(
    private readonly store: BlockStore,
    readonly batchWords: () => number,
    private readonly sent: (written: Promise<void>) => void,
  ) {}

  /** Takes over a store whose ids are below `end`, and removes all but the `used` ranges, which may come in any order. */
  resume(end: number, used: (readonly [first: number, end: number])[]): void {
    let from = 0;
    for (const [first, usedEnd] of [...used.sort((a, b) => a[0] - b[0]), [end, end] as const]) {
      if (from < first) this.removable.push(from, first);
      from = usedEnd;
    }
    this.end = this.rootEnd = end;
  }

  /** A block's first word is its length. */
  add(block: Int32Array): void {
    const length = block[0]!;
    if (this.open !== undefined && !this.hasRoomAfter(this.open, length)) this.flush();
    this.open ??= this.beginBatch(length);
    const { buffer, starts } = this.open;
    buffer.set(block.subarray(0, length), starts.at(-1));
    starts.push(starts.at(-1)! + length);
    this.end++;
  }

  /** The result starts with the block, may be longer, and is valid until the next call. */
  get(id: number): Int32Array {
    const { unwritten } = this;
    for (let i = unwritten.length - 1; i >= 0 && id >= unwritten[0]!.first; i--) {
      const { first, buffer, starts } = unwritten[i]!;
      if (id >= first) return buffer.subarray(starts[id - first]);
    }
    const block = this.store.get(id);
    invariant(block !== undefined, 'the state store has every block that is in use');
    return block;
  }

  /** Whether the store gains from `expect`. */
  get fetchesAhead(): boolean {
    return this.store.fetch !== undefined;
  }

  /** Says which blocks are about to be read, so that a remote store can fetch them together. */
  expect(ids: readonly number[]): void {
    const writtenEnd = this.unwritten[0]?.first ?? Infinity;
    this.store.fetch?.(ids.filter((id) => id < writtenEnd));
  }

  /** Reads `count` consecutive blocks. Each is valid during its visit. */
  read(first: number, count: number, visit: (block: Int32Array) => void): void {
    if (this.fetchesAhead) this.expect(Array.from({ length: count }, (_, i) => first + i));
    for (let i = 0; i < count; i++) visit(this.get(first + i));
  }

  free(first: number, end: number): void {
    (first < this.rootEnd ? this.inLatestRoot : this.removable).push(first, end);
  }

  /** Sends the store all that it has yet to hear of. */
  flush(): void {
    const { open, removable: removed } = this;
    if (open === undefined && removed.length === 0) return;
    const blocks = open?.buffer.subarray(open.starts[0], open.starts.at(-1)) ?? new Int32Array(0);
    this.open = undefined;
    this.removable = [];
    this.unwrittenBytes += blocks.byteLength;
    const written = this.store.write({ first: open?.first ?? this.end, blocks, removed }).then(() => {
      this.unwrittenBytes -= blocks.byteLength;
      if (open === undefined) return;
      const { buffer } = this.unwritten.shift()!;
      if (buffer !== this.unwritten[0]?.buffer) giveBackSharedBuffer(buffer);
    });
    this.sent(written);
  }

  saveRoot(checkpoint: number, describe: () => Float64Array): void {
    this.flush();
    if (this.end === 0 || this.store.saveRoot === undefined) return;
    this.inEarlierRoots = this.inEarlierRoots.concat(this.inLatestRoot.splice(0));
    this.rootEnd = this.end;
    this.sent(this.store.saveRoot(checkpoint, describe()));
  }

  /** The checkpoint of the latest root is complete. */
  checkpointed(): void {
    this.removable = this.removable.concat(this.inEarlierRoots.splice(0));
  }

  private hasRoomAfter({ starts }: Batch, length: number): boolean {
    return starts.at(-1)! + length <= this.batchWords();
  }

  /** A batch follows the last one in its buffer if it can, or many small ones that wait would each hold a whole buffer. */
  private beginBatch(leastWords: number): Batch {
    const last = this.unwritten.at(-1);
    const batch =
      last !== undefined && this.hasRoomAfter(last, leastWords)
        ? { first: this.end, buffer: last.buffer, starts: [last.starts.at(-1)!] }
        : { first: this.end, buffer: takeSharedBuffer(Math.max(this.batchWords(), leastWords)), starts: [0] };
    this.unwritten.push(batch);
    return batch;
  }
}
