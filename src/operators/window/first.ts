import { KEY_GROUPS, Key, keyGroupOf } from '../../data/stored/key.js';
import { declaredId } from '../../plan/logical.js';
import { lateReject, type Operator, type OperatorContext } from '../../plan/operator.js';
import { addKey, BloomFilter } from '../../sketches/bloom-filter.js';
import type { StateSlot } from '../../state/cache/partition-state.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { type AlignedWindows, alignedWindowsOf } from './aligned/bounds.js';
import { OpenWindows } from './aligned/open-windows.js';
import { compileFlagger, type Flagger } from './distinct/member-flags.js';
import type { FirstFunction, WindowStep } from './step.js';

/** Keys do not fall evenly into key groups: each filter allows for this many standard deviations more than its share. */
const SPARE_DEVIATIONS = 2;
/** A record in up to this many windows simply looks at each. */
const FEW_WINDOWS = 8;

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
  /**
   * For windows that overlap much: the keys of the records whose latest window each is. Such a record has been seen by
   * all the earlier windows that a later one of its key is in, which spares looking at each.
   */
  private readonly latest: StateSlot | undefined;

  constructor(
    private readonly step: WindowStep,
    private readonly fn: FirstFunction,
    private readonly context: OperatorContext,
  ) {
    this.aligned = alignedWindowsOf(step.window)!;
    this.slot = context.state.declare('#seen', 0, 'entries', new ObjectFormat('live'));
    this.windows = new OpenWindows(this.aligned, (start) => context.state.table(this.slot, start));
    this.flagger = fn.memberFlag && compileFlagger(step.key, fn.memberFlag, context.cursor);
    const overlapsMuch = step.window.kind === 'sliding' && step.window.sizeMs > step.window.everyMs * FEW_WINDOWS;
    this.latest = overlapsMuch && !fn.bloom ? context.state.declare('#seen last', 0, 'index') : undefined;
    this.groupKeys = Array.from({ length: fn.bloom ? KEY_GROUPS : 0 }, (_, group) => Key.ofGroup(group));
  }

  get dueAt(): number {
    return this.windows.dueAt + this.step.latenessMs;
  }

  restored(): void {
    for (const start of [...this.slot.tables.keys(), ...(this.latest?.tables.keys() ?? [])])
      this.windows.startingAt(start);
  }

  /** The next records are probably in the windows of the last one. */
  prepare(hashes: Int32Array, count: number): void {
    const { time } = this.context.cursor;
    if (this.latest !== undefined || this.fn.bloom !== undefined || !Number.isFinite(time)) return;
    for (const start of this.aligned.startsOf(time)) this.windows.find(start)?.contents.warm(hashes, count);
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
    else this.pass(record, !this.flagger?.isSkipped() && this.see(this.windows.holding(cursor).contents, key));
  }

  fire(watermark: number): boolean {
    const { windows } = this;
    const closed = watermark - this.step.latenessMs;
    for (let due = windows.takeDue(closed); due; due = windows.takeDue(closed)) {
      for (const table of [due.contents, this.latest?.tables.get(due.start)]) if (table) this.context.state.drop(table);
    }
    return true;
  }

  /** Each sliding window gets its own member flag, whose time is that window's last millisecond. */
  private onSliding(record: unknown, key: Key, closed: number): void {
    const { cursor } = this.context;
    const { aligned, latest } = this;
    const { time } = cursor;
    const first = aligned.startOf(time);
    let isNewInAny = false;
    let isSeenInRest = this.flagger?.isSkipped() ?? false;
    for (let start = first; aligned.endOf(start) > time; start -= aligned.strideMs) {
      const last = aligned.endOf(start) - 1;
      if (last <= closed) break;
      const isNew: boolean = !isSeenInRest && this.see(this.windows.startingAt(start).contents, key);
      if (!isNew && !isSeenInRest && (start < first || aligned.endOf(0) % aligned.strideMs === 0)) {
        isSeenInRest = (latest?.tables.get(start)?.find(key) ?? -1) >= 0;
      }
      if (start === first && latest !== undefined && !isSeenInRest)
        this.see(this.context.state.table(latest, first), key);
      isNewInAny ||= isNew;
      if (this.flagger !== undefined) cursor.time = last;
      const hasPassed = this.flagger !== undefined && this.pass(record, isNew);
      if (isSeenInRest && !hasPassed) break;
    }
    if (this.flagger === undefined) this.pass(record, isNewInAny);
  }

  /** Reports whether it has emitted anything. */
  private pass(record: unknown, isNew: boolean): boolean {
    const { flagger, context } = this;
    const result = flagger === undefined ? record : flagger.flag(record, isNew);
    const passes = flagger === undefined ? isNew : result !== undefined;
    if (passes) context.emit(result);
    return passes;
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
