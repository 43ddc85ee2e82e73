/** A partition's part of the user's own state store. It never outlives an attempt, so it has no roots. */

import type { OpenStateStore, StateChange } from '../../contracts/state-store.js';
import { type BlockStore, type BlockWrite, blocksIn, ID_BYTES } from './partition-store.js';

const WRITE_CHANGES = 256;
/** Fetched blocks are kept up to this size, for the lookups that they were fetched for. */
const KEPT_BYTES = 2 * 1024 * 1024;

/** A worker's connection to the store. Each array that it returns has a buffer to itself. */
export interface StoreLink {
  readonly later: Pick<OpenStateStore, 'write'>;
  /** An actor cannot wait for a promise between two records, so these block the thread. */
  readonly now: {
    getAll(keys: Uint8Array[]): (Uint8Array | undefined)[];
    scan(from: Uint8Array, to: Uint8Array, limit: number): Uint8Array[];
  };
}

export class OwnStore implements BlockStore {
  /** Oldest first. */
  private readonly kept = new Map<number, Int32Array>();
  private keptBytes = 0;
  private written: Promise<void> = Promise.resolve();

  constructor(
    private readonly partition: number,
    private readonly link: StoreLink,
  ) {}

  async open(): Promise<undefined> {}

  get(id: number): Int32Array | undefined {
    if (!this.kept.has(id)) this.fetch([id]);
    return this.kept.get(id);
  }

  fetch(wanted: readonly number[]): void {
    const { kept, link } = this;
    const ids = [...new Set(wanted)].filter((id) => !kept.has(id));
    if (ids.length === 0) return;
    for (const [id, block] of kept) {
      if (this.keptBytes <= KEPT_BYTES) break;
      kept.delete(id);
      this.keptBytes -= block.byteLength;
    }
    const isRange = ids.length > 1 && ids.every((id, i) => id === ids[0]! + i);
    const values = isRange
      ? link.now.scan(this.keyOf(ids[0]!), this.keyOf(ids[0]! + ids.length), ids.length)
      : link.now.getAll(ids.map((id) => this.keyOf(id)));
    // A block that is missing would put the later ones under its id.
    for (const [i, value] of values.length === ids.length ? values.entries() : []) {
      if (value === undefined) continue;
      kept.set(ids[i]!, new Int32Array(value.buffer));
      this.keptBytes += value.length;
    }
  }

  /** After a failure, every later write fails too. */
  write(write: BlockWrite): Promise<void> {
    this.written = this.written.then(async () => {
      const changes: StateChange[] = [];
      for (const change of this.changesOf(write)) {
        if (changes.push(change) === WRITE_CHANGES) await this.link.later.write(changes.splice(0));
      }
      if (changes.length > 0) await this.link.later.write(changes);
    });
    return this.written;
  }

  /** A call must have no key twice, so a block that the same write removes is left out. */
  private *changesOf({ first, blocks, removed }: BlockWrite): Generator<StateChange> {
    const isRemoved = (id: number): boolean =>
      removed.some((end, i) => i % 2 === 1 && id < end && id >= removed[i - 1]!);
    for (const [id, bytes] of blocksIn(first, blocks)) {
      if (!isRemoved(id)) yield { key: this.keyOf(id), value: new Uint8Array(bytes) };
    }
    for (let i = 0; i < removed.length; i += 2) {
      for (let id = removed[i]!; id < removed[i + 1]!; id++) yield { key: this.keyOf(id), value: undefined };
    }
  }

  /** The key is not a `Buffer`, since a message would carry a Buffer's whole pool. */
  private keyOf(id: number): Uint8Array {
    const key = new Uint8Array(4 + ID_BYTES);
    const bytes = Buffer.from(key.buffer);
    bytes.writeUInt32BE(this.partition);
    bytes.writeUIntBE(id, 4, ID_BYTES);
    return key;
  }
}
