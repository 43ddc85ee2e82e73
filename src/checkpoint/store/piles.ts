import { randomUUID } from 'node:crypto';
import { Key } from '../../data/stored/key.js';
import type { FileStore } from '../../objects/store.js';
import type { KeyTable } from '../../state/rows/key-table.js';
import { IN_GROUP_BITS, orderOf } from '../../state/spill/store-order.js';
import { entryKey, nextEntry, type Run, RunWriter } from '../../state/stored/runs.js';
import type { TableId } from '../../state/stores/partition-store.js';
import { SegmentReader, SegmentWriter } from '../stored/segment.js';
import type { Part } from './merge.js';

const PILE_BITS = 5;
const PILES = 2 ** PILE_BITS;
/** Each depth of piles uses the next few bits of a key's order. */
export const MAX_PILE_DEPTH: number = Math.floor(IN_GROUP_BITS / PILE_BITS);

/**
 * The entries of a key group that has too many keys to merge at once, split by hash into piles that have fewer. They are
 * in a segment of their own, where a pile stands in place of a key group.
 */
export class Piles {
  private readonly buffers = Array.from({ length: PILES }, () => new RunWriter());
  private readonly key = new Key();
  private isFinished = false;

  private constructor(
    private readonly files: FileStore,
    private readonly writer: SegmentWriter,
    private readonly depth: number,
  ) {}

  static async create(files: FileStore, depth: number): Promise<Piles> {
    const owner = { step: '', from: 0, to: PILES };
    return new Piles(
      files,
      await SegmentWriter.create({ files, compresses: false }, `${randomUUID()}.piles`, owner),
      depth,
    );
  }

  /** Takes the run's entries, but for those whose keys are in `known`. */
  add(table: TableId, words: Int32Array, { start, end }: Run, known: KeyTable): void {
    const { buffers, key } = this;
    const shift = IN_GROUP_BITS - PILE_BITS * (this.depth + 1);
    for (let at = start; at < end; at = nextEntry(words, at)) {
      if (known.find(entryKey(words, at, key)) < 0)
        buffers[(orderOf(key.hash) >> shift) % PILES]!.copyEntry(table, words, at);
    }
  }

  /** Ends a part. Whatever is added next is older. */
  async endPart(): Promise<void> {
    for (const [pile, buffer] of this.buffers.entries()) await this.writer.add(pile, buffer.borrow(), 'oldest');
  }

  /** Yields the parts of each pile. Nothing may be added afterwards. */
  async *read(): AsyncGenerator<AsyncIterable<Part>, undefined> {
    const segment = await this.writer.finish(0);
    this.isFinished = true;
    const reader = await SegmentReader.open(this.files, [segment]);
    try {
      for (let pile = 0; pile < PILES; pile++) yield reader.read(pile);
    } finally {
      await reader.close();
    }
  }

  async remove(): Promise<void> {
    const { files, writer } = this;
    await (this.isFinished ? files.remove(writer.name) : writer.discard());
  }
}
