/** The one place where tests build a `PartitionState`: real LMDB and real segments, acknowledged when the test says. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import {
  decodeKey,
  type GroupRange,
  hashWords,
  Key,
  KeyReader,
  keyGroupOf,
  type Scalar,
} from '../../src/data/stored/key.js';
import { CacheBudget } from '../../src/state/cache/cache-budget.js';
import { PartitionState, type StateSlot } from '../../src/state/cache/partition-state.js';
import type { StateTable } from '../../src/state/cache/state-table.js';
import { TableValueState } from '../../src/state/collections/value-state.js';
import { LmdbStore } from '../../src/state/stores/lmdb/store.js';
import { LmdbWriter } from '../../src/state/stores/lmdb/writer.js';
import type { BlockWrite, ChangeLog, SegmentRef } from '../../src/state/stores/partition-store.js';

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Returns a whole number from 0 up to, but without, `bound`. */
export type Random = (bound: number) => number;

export function seeded(seed: number): Random {
  const words = Int32Array.of(seed, 0);
  return (bound) => {
    words[1]!++;
    return (hashWords(words, 0, 2) >>> 0) % bound;
  };
}

const readers = [[], ['0'], ['0', '1'], ['0', '1', '2']].map((fields) => new KeyReader(fields));

/** A key in memory of its own. */
export function keyOf(...fields: Scalar[]): Key {
  const reader = readers[fields.length]!;
  if (!reader.read(fields)) throw new Error(reader.explain(fields));
  const words = reader.key.words.slice(0, reader.key.length);
  return new Key().pointAt(words, 0, words.length, keyGroupOf(hashWords(words, 0, words.length)));
}

/** Text that differs between any two keys, to stand for them in a `Map`. */
export function nameOf(key: Key): string {
  return decodeKey(key, [])
    .map((field) =>
      typeof field === 'bigint' ? `${field}n` : typeof field === 'string' ? JSON.stringify(field) : field,
    )
    .join();
}

/** A write of `count` blocks, each filled with its id. */
export function blockWrite(first: number, count: number, removed: number[] = [], words = 4): BlockWrite {
  const blocks = Int32Array.from({ length: count * words }, (_, i) =>
    i % words === 0 ? words : first + Math.floor(i / words),
  );
  return { first, blocks, removed };
}

/** A table is a state's name and a namespace. */
export type TableName = readonly [state: string, namespace: number];

export interface PartitionSetup {
  readonly changeLog: ChangeLog;
  readonly groups: GroupRange;
  readonly cacheBytes: number;
  readonly states: readonly string[];
  /** How many partitions without any state share its budget. */
  readonly otherPartitions?: number;
  /** The names of the slots in the checkpoint that it starts from. */
  readonly slots?: readonly string[];
  readonly segments?: readonly SegmentRef[];
  /** A store that outlasts the partition, and the number of the checkpoint that it starts from. */
  readonly store?: { readonly path: string; readonly restored: number } | undefined;
  /** Decides whether a write reaches LMDB as it is sent, or only as it is acknowledged. */
  readonly random?: Random;
}

export class TestPartition {
  readonly state: PartitionState;
  storeWrites = 0;
  isStoreReused = false;

  private readonly slots: Map<string, StateSlot>;
  private readonly lmdb: LmdbStore;
  private readonly writer: LmdbWriter;
  /** Writes that have been sent, and have not reached LMDB yet. */
  private readonly unwritten: BlockWrite[] = [];
  private readonly acknowledgements: (() => Promise<void>)[] = [];
  private isRestoring = true;
  /** Each lets one store write complete, oldest first. */
  private readonly releases: (() => void)[] = [];

  private constructor(private readonly setup: PartitionSetup) {
    const { path, restored } = setup.store ?? { path: join(temporaryFolder(), 'evicted'), restored: 0 };
    this.writer = new LmdbWriter(path, (write) => write());
    this.lmdb = new LmdbStore(path, {
      open: async (mayReuse) => {
        const found = this.writer.open(mayReuse ? String(restored) : undefined);
        this.isStoreReused = found !== undefined;
        return found;
      },
      write: (write) => this.send(write),
      saveRoot: async (checkpoint, root) => {
        this.catchUp();
        this.writer.saveRoot(String(checkpoint), root);
      },
    });
    const budget = new CacheBudget(setup.cacheBytes);
    for (let n = 0; n < (setup.otherPartitions ?? 0); n++) budget.share({ sizeBytes: 0 });
    this.state = new PartitionState({
      segments: setup.segments ?? [],
      store: this.lmdb,
      slots: setup.slots ?? [],
      changeLog: setup.changeLog,
      budget,
      tasks: {
        after: (promise, next) => {
          // Store writes complete in their order, so all those before this call must.
          const sent = this.storeWrites;
          this.acknowledgements.push(async () => {
            for (const release of this.releases.splice(0, this.releases.length - (this.storeWrites - sent))) release();
            next(await promise);
          });
        },
      },
    });
    this.slots = new Map(setup.states.map((name) => [name, this.state.declare(name, 1)]));
    onTestFinished(() => this.close());
  }

  async close(): Promise<void> {
    await this.lmdb.close();
    await this.writer.close();
  }

  static async open(setup: PartitionSetup): Promise<TestPartition> {
    const partition = new TestPartition(setup);
    await partition.state.restore();
    partition.isRestoring = false;
    return partition;
  }

  table([state, namespace]: TableName): StateTable {
    return this.state.table(this.slots.get(state)!, namespace);
  }

  /** Valid until the next step, as it is for one record. */
  value(table: TableName, key: Key): TableValueState {
    return new TableValueState(this.table(table), key);
  }

  /** Does what the storage thread and the actor do once a checkpoint is published. */
  checkpointed(checkpoint: number): void {
    this.writer.forgetOthers(String(checkpoint));
    this.state.checkpointed();
  }

  /** Delivers one outstanding acknowledgement, and reports whether there was any. */
  async acknowledge(): Promise<boolean> {
    const { acknowledgements } = this;
    if (acknowledgements.length === 0) return false;
    await acknowledgements.splice(this.setup.random?.(acknowledgements.length) ?? 0, 1)[0]!();
    return true;
  }

  async settle(): Promise<void> {
    while (this.state.step() || (await this.acknowledge()));
  }

  /** Does what an actor does before it takes input. */
  async unblock(): Promise<void> {
    for (;;) {
      const progress = this.state.step();
      if (!this.state.blocked) return;
      if (!progress && !(await this.acknowledge())) throw new Error('It is blocked with nothing to wait for.');
    }
  }

  async checkpoint(): Promise<SegmentRef[]> {
    const sealed = new Promise<SegmentRef[]>((resolve) => this.state.beginCapture(1, resolve));
    await this.settle();
    return sealed;
  }

  /** Removes a table and returns what it held, by key name. `parked` runs wherever an actor could have to wait. */
  async drain(table: TableName, parked?: () => Promise<void>): Promise<Map<string, unknown>> {
    const entries = new Map<string, unknown>();
    for (const page of this.state.drain(this.table(table))) {
      await parked?.();
      const { rows } = page;
      for (let row = 0; row < rows.end; row++) {
        if (!page.holdsValue(row)) continue;
        const name = nameOf(rows.keyOf(row, new Key()));
        if (entries.has(name)) throw new Error(`The key ${name} was drained twice.`);
        entries.set(name, page.hasObject(row) ? page.objectOf(row) : rows.numbers[rows.columnsOf(row)]);
      }
    }
    return entries;
  }

  private async send(write: BlockWrite): Promise<void> {
    this.storeWrites++;
    this.unwritten.push(write);
    if (this.isRestoring || this.setup.random?.(2) === 1) this.catchUp();
    if (this.isRestoring) return;
    await new Promise<void>((resolve) => this.releases.push(resolve));
    this.catchUp();
  }

  private catchUp(): void {
    for (const write of this.unwritten.splice(0)) for (const _ of this.writer.writing(write));
  }
}
