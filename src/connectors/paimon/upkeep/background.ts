/** A writer's upkeep of its table, beside the job: each worker compacts its own buckets, and the first one expires. */
import { crc32 } from 'node:zlib';
import type { ConnectorContext } from '../../../contracts/connector.js';
import { partitionOf } from '../../../data/stored/key.js';
import type { Tree } from '../contents.js';
import type { Table } from '../table.js';
import { compactTable } from './compact.js';
import { expirePartitions } from './partition-expiry.js';
import { countRuns, needsLifting } from './pick.js';
import { levelsOf } from './settings.js';
import { expireSnapshots } from './snapshot-expiry.js';

/** These count the table's polling intervals, which are longer where requests are paid for. */
const IDLE_POLLS = 100;
const SNAPSHOT_CHECK_POLLS = 20;
/** How long the upkeep keeps polling for a commit that is due. */
const WATCH_MS = 3000;
const LONGEST_RECORD_CHECK_MS = 3_600_000;
/** Records that trickle past their time would otherwise have their trees rewritten all the time. */
const RECORD_CHECKS_PER_LIFE = 10;
const BUSY_LOAD = 0.5;
const LOAD_MEMORY_MS = 1000;

interface Chore {
  readonly everyMs: number;
  /** An idle writer does not wake for it. */
  readonly canWait?: boolean;
  dueAt: number;
  run(): Promise<unknown>;
}

/** Lifts level 0 when a job ends, so that readers see all its rows and their changelog. */
export async function compactAtEnd(table: Table): Promise<void> {
  if (needsLifting(table) && !table.schema.options.flag('write-only')) await compactTable(table, 'lift');
}

export class Background {
  /** Resolves once it has stopped, which it does when the table's signal aborts. */
  readonly ended: Promise<void>;
  private readonly isOn: boolean;
  private failure: { readonly error: unknown } | undefined;
  private watchUntil = 0;
  /** The share of this thread's recent time that the job has taken, while no upkeep ran. */
  private load = 0;
  private wake: (() => void) | undefined;

  constructor(
    private readonly table: Table,
    private readonly context: ConnectorContext,
    private readonly commitEveryMs: number,
  ) {
    this.isOn = !table.schema.options.flag('write-only');
    this.ended = this.run().catch((error: unknown) => {
      this.failure = { error };
    });
  }

  expectCommit(): void {
    this.watchUntil = performance.now() + this.commitEveryMs + WATCH_MS;
    this.wake?.();
  }

  /** Waits while a tree has so many runs that reading it would suffer. Throws what has stopped the upkeep. */
  async keepsUp(): Promise<void> {
    const { table } = this;
    const { stopTrigger } = levelsOf(table.schema);
    const isBehind = (tree: Tree): boolean =>
      !table.schema.isAppendOnly && this.owns(tree) && countRuns(tree.files) > stopTrigger;
    for (; this.isOn; await table.pause()) {
      if (this.failure !== undefined) throw this.failure.error;
      if (performance.now() > this.watchUntil || ![...(await table.latest()).trees.values()].some(isBehind)) return;
      this.expectCommit();
    }
  }

  private readonly owns = ({ partition, bucket }: Tree): boolean => {
    const { schema } = this.table;
    const { worker, workers } = this.context;
    if (schema.buckets > 0) return partitionOf(this.table.keyGroupOf(bucket) << 24, workers) === worker;
    return (bucket + (schema.partition.length > 0 ? crc32(partition) : 0)) % workers === worker;
  };

  private async run(): Promise<void> {
    const { table } = this;
    const chores = this.chores();
    const restMs = Math.min(
      table.pollMs * IDLE_POLLS,
      ...chores.flatMap(({ everyMs, canWait }) => (canWait ? [] : everyMs)),
    );
    while (this.isOn) {
      await compactTable(table, this.load > BUSY_LOAD ? 'overdue' : 'due', this.owns);
      for (const chore of chores) {
        if (performance.now() < chore.dueAt) continue;
        await chore.run();
        chore.dueAt = performance.now() + chore.everyMs;
      }
      const before = performance.eventLoopUtilization();
      await table.pause();
      if (performance.now() > this.watchUntil) await this.rest(restMs);
      const { active, idle, utilization } = performance.eventLoopUtilization(before);
      this.load += (utilization - this.load) * -Math.expm1(-(active + idle) / LOAD_MEMORY_MS);
    }
  }

  /** Ends early if a commit is expected. */
  private rest(ms: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.wake = resolve;
      this.table.pause(ms).then(resolve, reject);
    });
  }

  private chores(): Chore[] {
    const { table } = this;
    const { options } = table.schema;
    const chore = (everyMs: number, run: Chore['run']): Chore => ({ everyMs, run, dueAt: 0 });
    const lifeMs = options.durationMs('record-level.expire-time') ?? Infinity;
    const recordsMs = Math.min(lifeMs / RECORD_CHECKS_PER_LIFE, LONGEST_RECORD_CHECK_MS);
    const own = [chore(recordsMs, () => compactTable(table, 'expired', this.owns))];
    if (this.context.worker > 0) return own;
    return [
      ...own,
      chore(options.durationMs('partition.expiration-check-interval') ?? Infinity, () => expirePartitions(table)),
      { ...chore(table.pollMs * SNAPSHOT_CHECK_POLLS, () => expireSnapshots(table)), canWait: true },
    ];
  }
}
