import { isDeepStrictEqual } from 'node:util';
import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import type { IndexPosition } from '../../contracts/internal/external-table.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import { Rows } from '../lookup/rows.js';
import { unusable } from '../shared/aggregation.js';
import type { ExternalLookupStep } from './descriptor.js';
import { ExternalIndex } from './external-index.js';

/** Looks rows up in its own index of an external table, which it keeps up to date between batches. */
export class ExternalLookupOperator implements Operator {
  readonly dueAt: number = Number.NaN;
  private readonly index: ExternalIndex;
  /** The update that is being applied, and what to call after it. */
  private work: { readonly slices: Iterator<void>; readonly done: () => void } | undefined = undefined;
  /** `reached` is the latest snapshot that is fully indexed, and `wanted` is the one that a record waits for. */
  private reached = 0;
  private wanted = 0;
  private hurry: (() => void) | undefined = undefined;

  constructor(
    private readonly step: ExternalLookupStep,
    private readonly context: OperatorContext,
  ) {
    this.index = new ExternalIndex(context.state, step.table, step.key.length);
  }

  async catchUp(): Promise<void> {
    const { state, connector, tasks } = this.context;
    await this.step.table.open(connector);
    await this.update(async (slices) => {
      for (const _ of slices) await state.makeRoom();
      await state.makeRoom();
    });
    tasks.after(this.follow(), () => {});
  }

  tidy(): boolean {
    const { work } = this;
    if (work?.slices.next().done) {
      this.work = undefined;
      work.done();
    }
    return work !== undefined;
  }

  waitsWith(records: readonly unknown[], from: number, to: number): boolean {
    const { after } = this.step;
    if (after === undefined) return false;
    for (let i = from; i < to; i++) {
      const record = records[i] as Record<string, unknown>;
      const snapshot = typeof after === 'string' ? record[after] : after(record);
      if (!Number.isInteger(snapshot)) {
        throw new MillraceError(unusable('`after`', after, snapshot, "a snapshot's id"), { record: show(record) });
      }
      if ((snapshot as number) <= this.reached) continue;
      this.wanted = snapshot as number;
      this.hurry?.();
      return true;
    }
    return false;
  }

  prepare(hashes: Int32Array, count: number): void {
    this.index.warm(hashes, count);
  }

  private readonly read = (): Iterable<unknown> => this.index.rowsUnder(this.context.keys.key);

  onRecord(record: unknown): void {
    const rows = new Rows(this.read);
    const result = synchronous(this.step.fn(record, rows));
    Rows.close(rows);
    this.context.emit(result);
  }

  private async follow(): Promise<void> {
    const { tasks, connector } = this.context;
    const wake = (): void => tasks.after(Promise.resolve(), () => {});
    while (!connector.signal.aborted) {
      if (this.wanted <= this.reached) {
        await new Promise<void>((resolve, reject) => {
          this.hurry = resolve;
          this.step.table.pause().then(resolve, reject);
        });
      }
      const { wanted } = this;
      await this.update((slices) => {
        wake();
        return new Promise((done) => {
          this.work = { slices, done };
        });
      });
      if (this.wanted > 0) wake();
      if (wanted > this.reached) {
        throw new MillraceError(
          `A record waits for the snapshot ${wanted}, but the table's latest is ${this.reached}. Give \`after\` the ` +
            '`_snapshot` of a row of this very table.',
        );
      }
      if (this.wanted <= this.reached) this.wanted = 0;
    }
  }

  /** Brings every key group up to the table's latest snapshot. Groups at the same position are updated together. */
  private async update(run: (slices: Generator<void>) => Promise<void>): Promise<void> {
    const { index } = this;
    const { from, to } = this.context.groups;
    const sets: { position: IndexPosition | undefined; keyGroups: Set<number> }[] = [];
    for (let keyGroup = from; keyGroup < to; keyGroup++) {
      const position = index.positionOf(keyGroup);
      const set = sets.find((each) => each.position === position || isDeepStrictEqual(each.position, position));
      if (set === undefined) sets.push({ position, keyGroups: new Set([keyGroup]) });
      else set.keyGroups.add(keyGroup);
    }
    let reached = Infinity;
    for (const { position, keyGroups } of sets) {
      let last = position;
      for await (const update of this.step.table.updatesSince(position, keyGroups)) {
        await run(index.apply(update, keyGroups));
        if (update.kind === 'position') last = update.position;
      }
      reached = Math.min(reached, last!.snapshot);
    }
    this.reached = reached;
  }
}
