import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import type { CheckpointRepository } from '../../src/checkpoint/store/repository.js';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import type { SegmentOwner } from '../../src/checkpoint/stored/segment.js';
import { type KeyedSnapshot, mergeSnapshots, segmentsFor, snapshotOf } from '../../src/checkpoint/stored/snapshot.js';
import { groupsOf, type Key, partitionOf } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import type { ChangeLog, SegmentRef } from '../../src/state/stores/partition-store.js';
import { openRepository } from '../checkpoint/support.js';
import { keyOf, nameOf, type Random, seeded, type TableName, TestPartition, temporaryFolder } from './support.js';

/** The job under test is the first of this many equal shares of the key groups, which keeps restores quick. */
const SHARES = 32;
const ACTIONS = 700;
const CACHE_BYTES = [1, 12_000, 60_000, 400_000, 2 ** 30];
const TABLES: TableName[] = [
  ['a', 0],
  ['b', 0],
  ['b', -60_000],
  ['b', 1.7e12],
];

const KEYS: Key[] = [];
for (let n = 0; KEYS.length < 2500; n++) {
  const key = n % 3 === 0 ? keyOf(n) : n % 101 === 0 ? keyOf('x'.repeat(600), n) : keyOf(`key ${n}`);
  if (partitionOf(key.hash, SHARES) === 0) KEYS.push(key);
}
const NAMES = KEYS.map(nameOf);

type Model = Map<TableName, Map<string, unknown>>;

const copyOf = (model: Model): Model => new Map([...model].map(([table, entries]) => [table, new Map(entries)]));

/** One key at a time, since printing the difference of two large maps takes minutes. */
function expectSame(found: Map<string, unknown>, expected: Map<string, unknown>): void {
  for (const [name, value] of expected) deepStrictEqual([name, found.get(name)], [name, value]);
  expect([...found.keys()].find((name) => !expected.has(name))).toBeUndefined();
}

/** Runs the partitions of one step beside a `Map`, in an order that the seed alone decides. */
class Trial {
  readonly seen = { checkpoints: 0, values: 0, reuses: 0 };
  private model: Model = new Map(TABLES.map((table) => [table, new Map()]));
  private checkpointed = copyOf(this.model);
  private running: { readonly checkpoint: number; readonly model: Model; readonly parts: KeyedSnapshot[] } | undefined;
  private partitions: TestPartition[] = [];
  private repository!: CheckpointRepository;
  private version = 0;
  /** Never used twice, as a checkpoint's id is not. */
  private barriers = 0;
  private readonly stores = temporaryFolder();

  constructor(
    private readonly storage: FolderStore,
    private readonly random: Random,
    private readonly firstCacheBytes: number,
  ) {}

  async run(): Promise<void> {
    await this.restart(this.firstCacheBytes);
    for (let n = 0; n < ACTIONS; n++) {
      await this.act();
      await this.publishIfSealed();
    }
    for (const partition of this.partitions) await partition.settle();
    await this.publishIfSealed();
    this.barrier();
    for (const partition of this.partitions) await partition.settle();
    await this.publishIfSealed();
    await this.expectToHold(this.partitions, this.model);
    await this.repository.close();
  }

  private async act(): Promise<void> {
    const { random } = this;
    const roll = random(400);
    if (roll < 180) await this.touchFew();
    else if (roll < 192) await this.touchMany();
    else if (roll < 375) await this.background();
    else if (roll < 389) this.barrier();
    else if (roll < 394) await this.drain(this.pick(TABLES));
    else await this.restart(this.pick(CACHE_BYTES));
  }

  private pick<T>(items: readonly T[]): T {
    return items[this.random(items.length)]!;
  }

  private async background(): Promise<void> {
    const partition = this.pick(this.partitions);
    if (this.random(2) === 0) partition.state.step();
    else await partition.acknowledge();
  }

  /** Mostly the same few keys, so that changes meet rows that are being captured or evicted. */
  private async touchFew(): Promise<void> {
    for (const partition of this.partitions) if (this.random(4) === 0) await partition.unblock();
    for (let n = 0; n < 12; n++) {
      const index = this.random(this.random(4) === 0 ? KEYS.length : 24);
      this.touch(this.pick(TABLES), index, [this.random(5), this.random(5)].slice(this.random(2)));
    }
  }

  /** Enough to grow a table, to empty it so that it shrinks, and to need several slices and pages. */
  private async touchMany(): Promise<void> {
    for (const partition of this.partitions) await partition.unblock();
    const table = this.pick(TABLES);
    const operations = [this.random(5)];
    for (let index = this.random(600); index < KEYS.length; index++) this.touch(table, index, operations);
  }

  private touch(table: TableName, index: number, operations: readonly number[]): void {
    const key = KEYS[index]!;
    const name = NAMES[index]!;
    const entries = this.model.get(table)!;
    const state = this.partitions[partitionOf(key.hash, SHARES * this.partitions.length)]!.value(table, key);
    for (const operation of operations) {
      if (operation === 0) {
        deepStrictEqual(state.get(), entries.get(name));
      } else if (operation === 1) {
        state.clear();
        entries.delete(name);
      } else if (operation === 2) {
        state.set(++this.version);
        entries.set(name, this.version);
      } else {
        // Changing the stored object in place is what a fold does, and shows a capture that comes too late.
        const old = operation === 3 ? state.get() : undefined;
        const value = { version: ++this.version, text: 'v'.repeat(this.random(150)) };
        state.set(typeof old === 'object' ? Object.assign(old, value) : { ...value });
        entries.set(name, value);
      }
    }
  }

  private async drain(table: TableName): Promise<void> {
    expectSame(await this.drainAll(this.partitions, table, () => this.background()), this.model.get(table)!);
    this.model.set(table, new Map());
  }

  private async drainAll(partitions: TestPartition[], table: TableName, parked?: () => Promise<void>) {
    const entries: [string, unknown][] = [];
    for (const partition of partitions) entries.push(...(await partition.drain(table, parked)));
    const found = new Map(entries);
    expect(found.size).toBe(entries.length);
    this.seen.values += found.size;
    return found;
  }

  private barrier(): void {
    if (this.running !== undefined) return;
    const parts: KeyedSnapshot[] = [];
    const checkpoint = ++this.barriers;
    this.running = { checkpoint, model: copyOf(this.model), parts };
    for (const { state } of this.partitions) {
      state.beginCapture(checkpoint, (segments) => {
        parts.push({
          kind: 'keyed',
          id: 'step',
          schema: {} as never,
          versions: new Map(),
          slots: state.slotNames,
          segments,
        });
      });
    }
  }

  private async publishIfSealed(): Promise<void> {
    const { running, repository } = this;
    if (running?.parts.length !== this.partitions.length) return;
    const { checkpoint } = running;
    await repository.publish({
      checkpoint,
      id: '',
      run: 'run',
      isFinished: false,
      steps: mergeSnapshots(running.parts),
    });
    for (const partition of this.partitions) partition.checkpointed(checkpoint);
    this.checkpointed = running.model;
    this.running = undefined;
    this.seen.checkpoints++;
    const target = { files: this.storage, compresses: false };
    const copies = await this.open(this.pick(CACHE_BYTES), (...log) => new SegmentLog(target, ...log));
    await this.expectToHold(copies, running.model);
  }

  private async expectToHold(partitions: TestPartition[], model: Model): Promise<void> {
    for (const table of TABLES) expectSame(await this.drainAll(partitions, table), model.get(table)!);
    for (const { state } of partitions) expect(state.sizeBytes).toBe(0);
  }

  /** As after a crash: all since the last published checkpoint is lost. */
  private async restart(cacheBytes: number): Promise<void> {
    await this.repository?.close();
    for (const partition of this.partitions) await partition.close();
    this.repository = await openRepository(this.storage, 'run', this.random(4) === 0);
    this.model = copyOf(this.checkpointed);
    this.running = undefined;
    this.partitions = await this.open(cacheBytes, (...log) => this.repository.openLog(...log), this.stores);
    if (this.partitions.some((partition) => partition.isStoreReused)) this.seen.reuses++;
  }

  private async open(
    cacheBytes: number,
    openLog: (owner: SegmentOwner, segments: SegmentRef[]) => ChangeLog,
    stores?: string,
  ) {
    const { random } = this;
    const restored = snapshotOf(this.repository.latest.steps, 'keyed', 'step');
    const count = (random(4) > 0 && stores && this.partitions.length) || 1 + random(3);
    // The order of declaration must not matter once a checkpoint has numbered the slots.
    const states = random(2) === 0 ? ['a', 'b'] : ['b', 'a'];
    const partitions: TestPartition[] = [];
    for (let number = 0; number < count; number++) {
      const groups = groupsOf(number, SHARES * count);
      const segments = segmentsFor(restored?.segments ?? [], groups);
      const changeLog = openLog({ step: 'step', ...groups }, segments);
      const store =
        stores === undefined
          ? undefined
          : { path: join(stores, `${number} of ${count}`), restored: this.repository.latest.checkpoint };
      const slots = restored?.slots ?? [];
      partitions.push(
        await TestPartition.open({ changeLog, groups, cacheBytes, states, slots, segments, store, random }),
      );
    }
    return partitions;
  }
}

const FIRST_SEED = Number(process.env.SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 6) }, (_, n) => FIRST_SEED + n);

it('state, each of its checkpoints, and a store that goes back to one, equal a Map', async () => {
  let reuses = 0;
  for (const seed of SEEDS) {
    const storage = await FolderStore.open(temporaryFolder());
    const trial = new Trial(storage, seeded(seed), CACHE_BYTES[seed % CACHE_BYTES.length]!);
    await trial.run().catch((cause) => Promise.reject(new Error(`Seed ${seed} failed.`, { cause })));
    expect(trial.seen.checkpoints).toBeGreaterThan(1);
    expect(trial.seen.values).toBeGreaterThan(1000);
    reuses += trial.seen.reuses;
  }
  expect(reuses).toBeGreaterThan(2);
}, 600_000);
