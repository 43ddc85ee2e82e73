/** Drives a followed source as the engine does: all splits at once, and never a name twice. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import type { BlockRead, BlockSource, SplitState } from '../../src/contracts/connector.js';
import { context } from './drive.js';

export interface Checkpoint<Row> {
  readonly splits: ReadonlyMap<string, { readonly position?: unknown; readonly isDone?: boolean }>;
  readonly records: readonly Row[];
}

export function eventually(check: () => void): Promise<void> {
  return vi.waitFor(check, { timeout: 30_000, interval: 5 });
}

export class Following<Row> {
  readonly splits: Map<string, { position?: unknown; isDone?: boolean }>;
  readonly records: Row[];
  readonly rejects: string[] = [];
  readonly errors: unknown[] = [];
  /** The record count and `pending` of each read. */
  readonly reads: [number, number | undefined][] = [];
  /** One after each read. */
  readonly checkpoints: Checkpoint<Row>[] = [];
  private readonly caughtUp = new Set<string>();
  private readonly controller = new AbortController();
  private readonly context = context({ signal: this.controller.signal });
  private readonly tasks: Promise<void>[] = [];

  constructor(
    private readonly source: BlockSource<Row>,
    from?: Checkpoint<Row>,
  ) {
    const stored = [...(structuredClone(from?.splits) ?? [])].map(([name, { position, isDone = false }]) => ({
      name,
      position,
      isDone,
    }));
    const splits = (source.reconcile?.(stored, { ...this.context, isFinished: false }) ??
      stored) as SplitState<unknown>[];
    this.splits = new Map(splits.map(({ name, ...split }) => [name, split]));
    this.records = [...(from?.records ?? [])];
    this.spawn(this.list());
    for (const [name, { position, isDone }] of this.splits) if (!isDone) this.spawn(this.read(name, position));
    onTestFinished(async () => void (await this.stop()));
  }

  get openCount(): number {
    return [...this.splits.values()].filter((split) => !split.isDone).length;
  }

  async reaches(records: readonly Row[]): Promise<void> {
    await eventually(() =>
      expect(this.records.length + this.errors.length * 1e9).toBeGreaterThanOrEqual(records.length),
    );
    expect(this.errors).toEqual([]);
    expect(this.records).toEqual(records);
    await eventually(() => expect(this.reads.at(-1)?.[1]).toBe(0));
  }

  /** Waits until the first listing is over, and each split has ended or caught up. */
  async settles(): Promise<void> {
    await nextTurn();
    await nextTurn();
    const isBusy = ([name, { isDone }]: [string, { isDone?: boolean }]): boolean => !isDone && !this.caughtUp.has(name);
    await eventually(() => expect(this.errors.length > 0 ? [] : [...this.splits].filter(isBusy)).toEqual([]));
  }

  async stop(): Promise<Checkpoint<Row>> {
    this.controller.abort();
    await Promise.all(this.tasks);
    return this.checkpoint();
  }

  private checkpoint(): Checkpoint<Row> {
    return { splits: new Map(this.splits), records: [...this.records] };
  }

  private spawn(task: Promise<void>): void {
    this.tasks.push(task.catch((error) => void (this.controller.signal.aborted || this.errors.push(error))));
  }

  private async list(): Promise<void> {
    for await (const name of this.source.splits(this.context, [...this.splits.keys()]) as AsyncIterable<string>) {
      if (this.splits.has(name)) continue;
      this.splits.set(name, {});
      this.spawn(this.read(name, undefined));
    }
  }

  private async read(name: string, from: unknown): Promise<void> {
    const reads = this.source.read(name, from, this.context) as AsyncIterable<BlockRead<unknown, unknown>>;
    for await (const { block, position, pending } of reads) {
      const { records, rejects = [] } = this.source.parse(structuredClone(block));
      this.records.push(...records);
      this.rejects.push(...rejects.map((reject) => reject.message));
      this.reads.push([records.length, pending]);
      if (pending === 0) this.caughtUp.add(name);
      else this.caughtUp.delete(name);
      this.splits.set(name, { position });
      this.checkpoints.push(this.checkpoint());
    }
    this.splits.set(name, { ...this.splits.get(name), isDone: true });
  }
}
