import { Key } from '../../data/stored/key.js';
import { DROP, entryKey, nextEntry, type Run, runsIn } from '../stored/runs.js';
import { type PartitionStore, type TableId, tableNameOf } from './partition-store.js';

/** With fewer bits per key than this, the filter would give too many false positives to be worth its memory. */
const LEAST_BITS_PER_KEY = 4;
const MAX_WORDS = 2 ** 25;

/**
 * A store behind a Bloom filter of the keys that were written to it, so that a new key is not looked for there. A key
 * sets three bits of one word, so asking costs one cache miss. The filter never forgets a key. Once it is full, or if
 * the store has an earlier run's keys, every key passes, until all the store's tables have been dropped.
 */
export class FilteredStore implements PartitionStore {
  private readonly tables = new Set<string>();
  private filter: Int32Array | undefined = undefined;
  private keysLeft = 0;
  private readonly key = new Key();

  constructor(
    private readonly store: PartitionStore,
    private readonly allowedBytes: () => number,
  ) {}

  async open(mayReuse: boolean): Promise<TableId[] | undefined> {
    const tables = await this.store.open(mayReuse);
    for (const table of tables ?? []) this.tables.add(tableNameOf(table));
    return tables;
  }

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    const { filter } = this;
    const hash = hashOf(slot, namespace, key);
    if (filter !== undefined && (~filter[hash & (filter.length - 1)]! & bitsOf(hash)) !== 0) return undefined;
    return this.store.get(slot, namespace, key);
  }

  scan(slot: number, namespace: number, fromOrder?: number): Iterable<Int32Array> {
    return this.store.scan(slot, namespace, fromOrder);
  }

  write(words: Int32Array): Promise<void> {
    for (const run of runsIn(words)) {
      if (run.kind === DROP) this.tables.delete(tableNameOf(run));
      else this.add(words, run);
    }
    if (this.tables.size === 0) this.filter = undefined;
    return this.store.write(words);
  }

  addUndoPoint(checkpoint: number): Promise<void> {
    return this.store.addUndoPoint(checkpoint);
  }

  private add(words: Int32Array, run: Run): void {
    if (this.tables.size === 0) {
      this.filter = new Int32Array(Math.min(2 ** Math.floor(Math.log2(1 + this.allowedBytes() / 4)), MAX_WORDS));
      this.keysLeft = (this.filter.length * 32) / LEAST_BITS_PER_KEY;
    }
    this.tables.add(tableNameOf(run));
    const { filter } = this;
    for (let at = run.start; filter !== undefined && at < run.end; at = nextEntry(words, at)) {
      const hash = hashOf(run.slot, run.namespace, entryKey(words, at, this.key));
      const place = hash & (filter.length - 1);
      if ((~filter[place]! & bitsOf(hash)) !== 0) this.keysLeft--;
      filter[place]! |= bitsOf(hash);
    }
    if (this.keysLeft < 0) this.filter = undefined;
  }
}

function hashOf(slot: number, namespace: number, { hash }: Key): number {
  const mixed = Math.imul(hash ^ Math.imul(namespace + slot, 0x9e3779b1), 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
}

function bitsOf(hash: number): number {
  const mixed = Math.imul(hash, 0xc2b2ae35);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}
