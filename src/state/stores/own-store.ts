/** A partition's part of the user's own state store. It never outlives an attempt, so it has no undo points. */

import type { OpenStateStore, StateChange, StateEntry } from '../../contracts/state-store.js';
import { Key } from '../../data/stored/key.js';
import { bytesOf, DROP, entryKey, isDeleted, nextEntry, type Run, runsIn } from '../stored/runs.js';
import type { PartitionStore, TableId } from './partition-store.js';
import { storeKey, tableRange } from './store-key.js';

const PAGE_ENTRIES = 256;
const PAGE_BYTES = 2 ** 20;

/** A worker's connection to the store. Each array that it returns has a buffer to itself. */
export interface StoreLink {
  readonly later: Pick<OpenStateStore, 'scan' | 'write'>;
  /** An actor cannot wait for a promise between two records, so these block the thread. */
  readonly now: {
    get(key: Uint8Array): Uint8Array | undefined;
    scan(from: Uint8Array, to: Uint8Array, limit: number): StateEntry[];
  };
}

export class OwnStore implements PartitionStore {
  private readonly prefix = Buffer.alloc(4);
  private readonly key = new Key();
  private written: Promise<void> = Promise.resolve();

  constructor(
    partition: number,
    private readonly link: StoreLink,
  ) {
    this.prefix.writeUInt32BE(partition);
  }

  async open(): Promise<undefined> {}

  async addUndoPoint(): Promise<void> {}

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    const value = this.link.now.get(this.own(storeKey(slot, namespace, key)));
    return value && new Int32Array(value.buffer);
  }

  *scan(slot: number, namespace: number, fromOrder: number = 0): Generator<Int32Array> {
    const { start, end } = tableRange(slot, namespace, fromOrder);
    for (let from = this.own(start); ; ) {
      const page = this.link.now.scan(from, this.own(end), PAGE_ENTRIES);
      for (const { value } of page) yield new Int32Array(value.buffer);
      if (page.length < PAGE_ENTRIES) return;
      from = after(page.at(-1)!.key);
    }
  }

  /** After a failure, every later write fails too. */
  write(runs: Int32Array): Promise<void> {
    this.written = this.written.then(async () => {
      for (const run of runsIn(runs)) await (run.kind === DROP ? this.drop(run) : this.put(runs, run));
    });
    return this.written;
  }

  private async put(words: Int32Array, { slot, namespace, start, end }: Run): Promise<void> {
    const bytes = bytesOf(words);
    for (let at = start; at < end; ) {
      const changes: StateChange[] = [];
      for (const first = at; at < end && changes.length < PAGE_ENTRIES && (at - first) * 4 < PAGE_BYTES; ) {
        const next = nextEntry(words, at);
        const key = this.own(storeKey(slot, namespace, entryKey(words, at, this.key)));
        changes.push({
          key,
          value: isDeleted(words, at) ? undefined : new Uint8Array(bytes.subarray(at * 4, next * 4)),
        });
        at = next;
      }
      await this.link.later.write(changes);
    }
  }

  private async drop({ slot, namespace }: TableId): Promise<void> {
    const { start, end } = tableRange(slot, namespace);
    for (let from = this.own(start); ; ) {
      const page = await this.link.later.scan(from, this.own(end), PAGE_ENTRIES);
      if (page.length > 0) await this.link.later.write(page.map(({ key }) => ({ key, value: undefined })));
      if (page.length < PAGE_ENTRIES) return;
      from = after(page.at(-1)!.key);
    }
  }

  /** Prefixes a key with the partition. It avoids `Buffer`, since a message would carry a Buffer's whole pool. */
  private own(key: Uint8Array): Uint8Array {
    const whole = new Uint8Array(this.prefix.length + key.length);
    whole.set(this.prefix);
    whole.set(key, this.prefix.length);
    return whole;
  }
}

/** Returns the lowest key that sorts after this one. */
function after(key: Uint8Array): Uint8Array {
  return Uint8Array.of(...key, 0);
}
