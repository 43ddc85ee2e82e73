/** Holds the store of spilled state to a `Map`, with next to no memory and a disk that lags and crashes. */
import { deepStrictEqual } from 'node:assert';
import { Key } from '../../../src/data/stored/key.js';
import { SpillStore } from '../../../src/state/spill/spill-store.js';
import { END_OF_ORDER, orderOf } from '../../../src/state/spill/store-order.js';
import { StoredTable } from '../../../src/state/spill/stored-table.js';
import { entryKey, entryValue, FIRST_IN_RUN, nextEntry, RunWriter, runsIn } from '../../../src/state/stored/runs.js';
import type { BlockStore } from '../../../src/state/stores/partition-store.js';
import { MemoryDisk, MemoryStore } from '../../../src/testing/memory-storage.js';
import { Dice } from '../simulated/dice.js';

type Change = readonly [key: Key, value: readonly number[] | undefined];

interface Setup {
  readonly disk?: MemoryDisk;
  readonly store?: BlockStore | undefined;
  /** The number of the checkpoint to go back to. */
  readonly restored?: number;
}

export class StoreUnderTest {
  readonly spill: SpillStore;
  reads = 0;
  isReused = false;
  private readonly tables = new Map<number, StoredTable>();
  private readonly delayed: (() => void)[] = [];
  private unanswered = 0;

  private constructor(
    private readonly disk: MemoryDisk,
    { store, restored }: Setup,
  ) {
    const delay = () => new Promise<void>((resolve) => this.delayed.push(resolve));
    const blocks = store ?? new MemoryStore(disk, 'store', { attempt: 'run', restored: `run-${restored}`, delay });
    const get = blocks.get.bind(blocks);
    blocks.get = (id) => {
      this.reads++;
      return get(id);
    };
    this.spill = new SpillStore(blocks, (sent) => {
      this.unanswered++;
      void sent.then(() => this.unanswered--);
    });
  }

  static async open(memoryBytes: number, setup: Setup): Promise<StoreUnderTest> {
    const tested = new StoreUnderTest(setup.disk ?? new MemoryDisk('run'), setup);
    const tables = await tested.spill.open(memoryBytes, true);
    tested.isReused = tables !== undefined;
    for (const { stored } of tables ?? []) tested.tables.set(stored.id.namespace, stored);
    return tested;
  }

  get storedBytes(): number {
    return [...(this.disk.stores.get('store')?.blocks.values() ?? [])].reduce(
      (sum, block) => sum + block.byteLength,
      0,
    );
  }

  table(namespace: number): StoredTable {
    if (!this.tables.has(namespace)) this.tables.set(namespace, new StoredTable({ slot: 0, namespace }, this.spill));
    return this.tables.get(namespace)!;
  }

  write(namespace: number, changes: readonly Change[]): void {
    const [table, out] = [this.table(namespace), new RunWriter()];
    for (const [{ words, length, hash }, value] of changes) {
      const entry = [
        (hash & 0xff000000) | length,
        value ? value.length * 4 : -1,
        ...words.subarray(0, length),
        ...(value ?? []),
      ];
      const at = out.reserve(table.id, entry.length);
      out.words.set(entry, at);
    }
    const words = out.borrow();
    for (const run of runsIn(words)) table.write(words, run);
  }

  find(namespace: number, key: Key): number[] | undefined {
    const table = this.table(namespace);
    const at = table.find(key);
    return at < 0 ? undefined : valueAt(table.block, at);
  }

  /** Returns the hash, the second word of the key, and the value of each entry. */
  scan(namespace: number, pageBytes: number): [number, number, number[]][] {
    const out = new RunWriter();
    for (let from = 0; from < END_OF_ORDER; ) from = this.table(namespace).read(from, END_OF_ORDER, pageBytes, out);
    const found: [number, number, number[]][] = [];
    for (let at = FIRST_IN_RUN, words = out.borrow(); at < words.length; at = nextEntry(words, at))
      found.push([entryKey(words, at, new Key()).hash, words[at + 3]!, valueAt(words, at)]);
    return found;
  }

  drop(namespace: number): void {
    this.table(namespace).drop();
    this.tables.delete(namespace);
  }

  saveRoot(checkpoint: number): void {
    this.spill.saveRoot(checkpoint, () =>
      [...this.tables.values()].map((stored) => ({ stored, entries: 0, loggedEntries: 0 })),
    );
  }

  /** Lets the disk do one of the calls that wait. */
  async answer(): Promise<void> {
    this.delayed.shift()?.();
    for (let turn = 0; turn < 4; turn++) await undefined;
  }

  async catchUp(): Promise<void> {
    this.spill.blocks.flush();
    while (this.unanswered > 0) await this.answer();
  }

  async settle(): Promise<void> {
    while (this.spill.clean());
    await this.catchUp();
  }
}

function valueAt(words: Int32Array, at: number): number[] {
  return [...words.subarray(entryValue(words, at), nextEntry(words, at))];
}

const keyIn = (group: number, n: number): Key => new Key().pointAt(Int32Array.of(1, n), 0, 2, group);

/** Keys all over the order, and pairs of keys with the same hash. */
const KEYS = Array.from({ length: 200 }, (_, n) => keyIn((n * 37) % 256, -1 - n));
for (let n = 0, seen = new Map<number, Key>(); KEYS.length < 260; n++) {
  const key = keyIn(7, n);
  if (seen.has(key.hash)) KEYS.push(seen.get(key.hash)!, key);
  seen.set(key.hash, key);
}
KEYS.sort((a, b) => orderOf(a.hash) - orderOf(b.hash));

const ACTIONS = 100;
const MEMORY_BYTES = [0, 2000, 10_000, 100_000];
type Model = Map<Key, readonly number[]>[];

const copyOf = (model: Model): Model => model.map((table) => new Map(table));

function expectToHold(tested: StoreUnderTest, model: Model, pageBytes: number): void {
  for (const [namespace, table] of model.entries()) {
    const found = tested.scan(namespace, pageBytes);
    const text = (rows: (readonly unknown[])[]) => rows.map(String).sort().join(' ');
    deepStrictEqual(text(found), text([...table].map(([key, value]) => [key.hash, key.words[1], value])));
    deepStrictEqual(
      found.findIndex(([hash], i) => i > 0 && orderOf(hash) < orderOf(found[i - 1]![0])),
      -1,
    );
  }
}

/** Throws if the store ever differs from the `Map`, or keeps a block once its tables are gone. */
export async function storeTrial(seed: number): Promise<{ reuses: number }> {
  const dice = new Dice(seed);
  const disk = new MemoryDisk('run');
  let tested = await StoreUnderTest.open(dice.pick(MEMORY_BYTES), { disk });
  let model: Model = [new Map(), new Map()];
  let [begun, complete] = [
    { checkpoint: 0, model: copyOf(model) },
    { checkpoint: 0, model: copyOf(model) },
  ];
  let [barriers, reuses] = [0, 0];
  const checkpoint = async (completes: boolean) => {
    begun = { checkpoint: ++barriers, model: copyOf(model) };
    tested.saveRoot(barriers);
    if (completes) await finishCheckpoint();
  };
  const finishCheckpoint = async () => {
    await tested.catchUp();
    complete = begun;
    tested.spill.blocks.checkpointed();
  };
  for (let action = 0; action < ACTIONS; action++) {
    const [roll, namespace] = [dice.below(100), (dice.below(4) >> 1) & dice.below(2)];
    if (roll < 40) {
      const [from, stride, deletedOf4] = [dice.below(KEYS.length), 1 + dice.below(6), dice.pick([0, 0, 1, 4])];
      const keys = KEYS.filter((_, i) => i >= from && i % stride === action % stride).slice(0, 1 + dice.below(60));
      const changes = keys.map(
        (key): Change => [
          key,
          dice.below(4) < deletedOf4 ? undefined : Array(dice.oneIn(40) ? 90 : dice.below(4)).fill(action),
        ],
      );
      tested.write(namespace, dice.oneIn(2) ? changes : changes.toReversed());
      for (const [key, value] of changes) value ? model[namespace]!.set(key, value) : model[namespace]!.delete(key);
    } else if (roll < 58) tested.spill.clean();
    else if (roll < 72)
      for (let n = 0, key = dice.pick(KEYS); n < 8; n++, key = dice.pick(KEYS))
        deepStrictEqual(tested.find(namespace, key), model[namespace]!.get(key));
    else if (roll < 78) tested.spill.blocks.flush();
    else if (roll < 86) await tested.answer();
    else if (roll < 92) await checkpoint(dice.oneIn(2));
    else if (roll < 95) await finishCheckpoint();
    else if (roll < 96) {
      tested.drop(namespace);
      model[namespace] = new Map();
    } else if (roll < 98) expectToHold(tested, model, dice.below(500));
    else {
      if (dice.oneIn(2)) await tested.catchUp();
      tested = await StoreUnderTest.open(dice.pick(MEMORY_BYTES), { disk, restored: complete.checkpoint });
      if (tested.isReused) reuses++;
      else complete = { checkpoint: 0, model: [new Map(), new Map()] };
      [begun, model] = [complete, copyOf(complete.model)];
      expectToHold(tested, model, dice.below(500));
    }
  }
  expectToHold(tested, model, Infinity);
  for (const namespace of model.keys()) tested.drop(namespace);
  await checkpoint(true);
  await tested.catchUp();
  deepStrictEqual([tested.storedBytes, tested.spill.sizeBytes], [0, 0]);
  return { reuses };
}
