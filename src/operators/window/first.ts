import { KEY_GROUPS, Key, keyGroupOf } from '../../data/stored/key.js';
import { declaredId } from '../../plan/logical.js';
import { lateReject, type Operator, type OperatorContext } from '../../plan/operator.js';
import { addKey, BloomFilter } from '../../sketches/bloom-filter.js';
import type { StateSlot } from '../../state/cache/partition-state.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { type AlignedWindows, alignedWindowsOf } from './aligned-windows.js';
import { compileFlagger, type Flagger } from './distinct/member-flags.js';
import { OpenWindows } from './plain/open-windows.js';
import type { FirstFunction, WindowStep } from './step.js';

/** Keys do not fall evenly into key groups: each filter allows for this many standard deviations more than its share. */
const SPARE_DEVIATIONS = 2;

/**
 * Knows which keys each window has seen, and passes on at once a record whose key is new. A window is one table, which
 * is dropped whole. It has an entry for each key or, so that it can be rescaled, a Bloom filter for each key group.
 */
export class FirstOperator implements Operator {
  private readonly aligned: AlignedWindows;
  private readonly slot: StateSlot;
  private readonly windows: OpenWindows<StateTable>;
  private readonly flagger: Flagger | undefined;
  private readonly groupKeys: Key[];

  constructor(
    private readonly step: WindowStep,
    private readonly fn: FirstFunction,
    private readonly context: OperatorContext,
  ) {
    this.aligned = alignedWindowsOf(step.window)!;
    this.slot = context.state.declare('#seen', 0);
    this.windows = new OpenWindows(this.aligned, (start) => context.state.table(this.slot, start));
    this.flagger = fn.memberFlag && compileFlagger(step.key, fn.memberFlag);
    this.groupKeys = Array.from({ length: fn.bloom ? KEY_GROUPS : 0 }, (_, group) => Key.ofGroup(group));
  }

  get dueAt(): number {
    return this.windows.dueAt + this.step.latenessMs;
  }

  restored(): void {
    for (const start of this.slot.tables.keys()) this.windows.startingAt(start);
  }

  onRecord(record: unknown, key: Key): void {
    const { step, aligned } = this;
    const { cursor, reject } = this.context;
    const { time } = cursor;
    const watermark = Math.max(cursor.inputWatermark, cursor.splitWatermark);
    const closed = watermark - step.latenessMs;
    if (time - 1 < closed && aligned.lastClosing(time) <= closed) {
      reject(lateReject(declaredId(step), record, time, watermark));
      return;
    }
    const message = this.flagger?.check(record);
    if (message !== undefined) reject({ step: declaredId(step), reason: 'decode', message, record });
    else if (step.window.kind === 'sliding') this.onSliding(record, key, closed);
    else this.pass(record, this.see(this.windows.holding(cursor).contents, key));
  }

  fire(watermark: number): boolean {
    const { windows } = this;
    const closed = watermark - this.step.latenessMs;
    for (let due = windows.takeDue(closed); due; due = windows.takeDue(closed)) this.context.state.drop(due.contents);
    return true;
  }

  /** Each sliding window gets its own member flag, whose time is that window's last millisecond. */
  private onSliding(record: unknown, key: Key, closed: number): void {
    const { cursor } = this.context;
    let isNewInAny = false;
    for (const start of this.aligned.startsOf(cursor.time)) {
      const last = this.aligned.endOf(start) - 1;
      if (last <= closed) break;
      const isNew = this.see(this.windows.startingAt(start).contents, key);
      isNewInAny ||= isNew;
      if (this.flagger === undefined) continue;
      cursor.time = last;
      this.pass(record, isNew);
    }
    if (this.flagger === undefined) this.pass(record, isNewInAny);
  }

  private pass(record: unknown, isNew: boolean): void {
    const { flagger, context } = this;
    if (flagger === undefined) {
      if (isNew) context.emit(record);
      return;
    }
    const flagged = flagger.flag(record, isNew);
    if (flagged !== undefined) context.emit(flagged);
  }

  /** Reports whether the key is new to the window. */
  private see(table: StateTable, key: Key): boolean {
    const { bloom } = this.fn;
    if (bloom !== undefined) return this.seeInFilter(table, key, bloom);
    if (table.find(key) >= 0) return false;
    table.changed(table.create(key));
    return true;
  }

  private seeInFilter(table: StateTable, key: Key, { expected, error }: NonNullable<FirstFunction['bloom']>): boolean {
    const row = table.findOrCreate(this.groupKeys[keyGroupOf(key.hash)]!);
    if (!table.hasObject(row)) {
      const share = expected / KEY_GROUPS;
      table.setObject(
        row,
        new BloomFilter({ expected: Math.ceil(share + SPARE_DEVIATIONS * Math.sqrt(share)), error }),
      );
    }
    const isNew = addKey(table.objectOf(row) as BloomFilter, key);
    if (isNew) table.changed(row);
    return isNew;
  }
}
