import { MillraceError, show } from '../../base/errors.js';
import { generate, property } from '../../base/generate.js';
import type { KeptChange, KeptRow, KeptStart } from '../../contracts/internal/external-table.js';
import { decodeKey, Key, keyGroupOf, type Scalar } from '../../data/stored/key.js';
import { KEPT_OUTPUT } from '../../plan/kept.js';
import { hasTime, timeOriginsOf } from '../../plan/logical.js';
import { type GroupDigests, type Operator, type OperatorContext, wallResultTime } from '../../plan/operator.js';
import type { Prefix } from '../../plan/prefixes.js';
import type { Peeked } from '../../state/cache/peeked.js';
import type { Conversion } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { PrefixIndex } from '../../state/collections/prefix-index.js';
import { entryKey, nextEntry, runsIn } from '../../state/stored/runs.js';
import { Expiry, type Ttl } from '../../state/timers/expiry.js';
import type { Deadlines } from '../../state/timers/schedule.js';
import { accumulatorKindOf } from '../shared/aggregates.js';
import { Clocked } from '../shared/clocked.js';
import { EventOrder } from '../shared/event-order.js';
import { PartialAggregate } from './combining.js';
import { EarlyRelease } from './early-release.js';
import { FinalRows } from './final-rows.js';
import { GroupDigester } from './group-digests.js';
import { History, type HistoryReader } from './history.js';
import { Latest, type Merge, Patch, type Rebuildable } from './merge.js';
import { StreamAggregates } from './merges/aggregates.js';
import { GroupAggregates } from './merges/group-aggregates.js';
import { Joined } from './merges/joined.js';
import { type Page, TableReader } from './reader.js';
import { columnsOf, type Regrouping, type RowPast, type TableChange, type TableStep } from './step.js';
import { StoredRows } from './stored-rows.js';

const MAX_STALE_KEYS = 65_536;

type ChangeOf = (key: readonly Scalar[], at: number, before: unknown, after: unknown) => unknown;

/** Keeps a row for each key, and emits each change. An entry has its merge's columns, the index's, and the TTL's. */
export class TableOperator extends Clocked implements Operator {
  readonly reader: TableReader;
  hasStaleRows: boolean;
  private readonly merge: Merge;
  private readonly table: StateTable;
  private readonly index: PrefixIndex | undefined;
  private readonly expiry: Expiry | undefined;
  private readonly history: History;
  private readonly eventOrder: EventOrder | undefined;
  private readonly early: EarlyRelease | undefined;
  private readonly emitKept: ((change: KeptChange) => void) | undefined;
  private readonly finalRows: FinalRows;
  private readonly digester: GroupDigester;
  private readonly changeOf: ChangeOf;
  /** The key of the entry that is being changed, and the size that it had. They are set only if the table is watched. */
  private readonly keyFields: Scalar[] = [];
  private bytesBefore = 0;
  private replaying: Iterator<void> | undefined = undefined;
  private rewritesKept = false;
  private isBroadcastInTime = false;

  constructor(
    private readonly step: TableStep,
    groupings: readonly TableStep[],
    context: OperatorContext,
  ) {
    super(context, step.order === 'event');
    const { state, keys } = context;
    const { key, spreadBy, ttl } = step;
    const merge = mergeOf(step, context);
    const hasIndex = spreadBy < key.length;
    const stored = new StoredRows(
      state,
      merge.width + Number(hasIndex),
      ttl?.clock,
      'columns' in step.merge ? accumulatorKindOf(columnsOf(step)) : step.merge.kind === 'join' ? 'arrays' : 'records',
    );
    const { table } = stored;
    this.merge = merge;
    this.table = table;
    if (hasIndex)
      this.index = new PrefixIndex(state, { rows: table, column: merge.width, fields: key.length, spreadBy });
    this.expiry = ttl && new Expiry(table, this.timedTtl(ttl), (...args) => this.onExpiry(...args));
    this.history = new History(state, (forgotten) => this.removeIfNeedless(forgotten, table.find(forgotten)));
    if (step.order === 'event') {
      this.eventOrder = new EventOrder(step.id, context, this.event.schedule, {
        deliver: (record) => this.write(this.early!.toApply(record, keys.key), keys.key),
        warm: (hashes, count) => table.warm(hashes, count),
      });
      this.early = new EarlyRelease(step, context, this.event.schedule);
    }
    this.emitKept = context.outputNamed(KEPT_OUTPUT);
    this.digester = new GroupDigester(step, groupings, context.stored);
    const fields = key.map((field, i) => `${property(field)}: key[${i}]`);
    this.changeOf = generate({}, `return (key, at, before, after) => ({ ${fields.join(', ')}, at, before, after });`);
    const { index, expiry, history } = this;
    this.reader = new TableReader({ step, context, table, merge, index, expiry, history });
    this.finalRows = new FinalRows(context, this.reader);
    stored.convert(merge, expiry, this.repair());
    this.hasStaleRows = context.staleRows !== 'none';
    if (merge.upgrade === undefined) return;
    history.convert(state, merge.upgrade);
    this.eventOrder?.convert(merge.upgrade);
  }

  override restored(): void {
    super.restored();
    this.history.schedule.restored();
    this.finalRows.restored();
    this.early?.restored(this.eventOrder!);
    if (!this.digester.readsStoredRows) return;
    for (const [key, entry] of this.entries())
      this.digester.noteStored(key, this.merge.rowOf(entry, decodeKey(key, [])));
  }

  get groupDigests(): GroupDigests {
    return this.digester.digests;
  }

  override beforeBarrier(): void {
    super.beforeBarrier();
    this.history.schedule.beforeBarrier();
    this.finalRows.beforeBarrier();
    this.early?.schedule.beforeBarrier();
  }

  override get dueAt(): number {
    const dueAt = super.dueAt;
    return Number.isNaN(dueAt) && this.finalRows.isWanted ? Infinity : dueAt;
  }

  override fire(watermark: number): boolean {
    if (!super.fire(watermark)) return false;
    if (watermark < Infinity || !this.finalRows.isWanted) return true;
    // No barrier need come before the end, so the groups that a rebuild has left without rows go now.
    if (this.hasStaleRows && !this.removeStaleRows()) return false;
    this.context.cursor.time = Number.NaN;
    this.setRestartTime();
    return this.finalRows.emitPage();
  }

  override get wallDueAt(): number {
    const [expiry, release] = [super.wallDueAt, this.early?.wallDueAt ?? Number.NaN];
    return release < expiry || Number.isNaN(expiry) ? release : expiry;
  }

  override fireWall(now: number): boolean {
    return super.fireWall(now) && (this.early?.fireWall(now) ?? true);
  }

  /** A table sends its stored rows before any barrier, so a group that is still stale at one has no rows. */
  atBarrier(endsBootstrap: boolean): boolean {
    if (this.hasStaleRows && !this.removeStaleRows()) return false;
    return !endsBootstrap || (this.early?.endBootstrap() ?? true);
  }

  beforeIdle(): boolean {
    return this.early?.beforeIdle() ?? true;
  }

  prepare(hashes: Int32Array, count: number): void {
    if (this.eventOrder === undefined) this.table.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key): void {
    if (this.eventOrder === undefined || !this.mayWait(record)) this.write(record, key);
    else if (this.early!.admits(record, key)) this.eventOrder.hold(record, key);
  }

  onPartials(runs: Int32Array): void {
    const [partial, key] = [new PartialAggregate(runs), new Key()];
    for (const { start, end } of runsIn(runs)) {
      for (partial.at = start; partial.at < end; partial.at = nextEntry(runs, partial.at)) {
        this.context.cursor.hash = entryKey(runs, partial.at, key).hash;
        this.write(partial, key);
      }
    }
  }

  /** Makes the table keep the changes that the reader has yet to pass, and replay them with its rows. */
  broadcastInTimeTo(reader: HistoryReader): void {
    this.isBroadcastInTime = true;
    this.reader.keepHistoryFor(reader);
  }

  answer(prefix: Prefix, from: number): Page {
    return this.reader.answer(prefix, from);
  }

  override tidy(): boolean {
    return this.history.trim() || (this.early?.trim() ?? false);
  }

  replay(): boolean {
    if (this.context.emitStored === undefined && !this.rewritesKept) return true;
    this.replaying ??= this.emitRows();
    return this.replaying.next().done === true;
  }

  async startKept({ rows, rewrites }: KeptStart): Promise<void> {
    this.rewritesKept = rewrites;
    for await (const batch of rows ?? []) {
      for (const row of batch) this.load(row);
      await this.context.state.makeRoom();
    }
  }

  /** A row's expiry is a change that others see, so it has a timer. The end of the input expires nothing. */
  private timedTtl(ttl: NonNullable<TableStep['ttl']>): Ttl {
    const clock = this[ttl.clock];
    const register: Deadlines['register'] = (table, column, handle) =>
      clock.schedule.register(table, column, (key, entry, dueAt) => {
        if (!clock.isEnding) handle(key, entry, dueAt);
      });
    return { ...ttl, clock, deadlines: { register } };
  }

  /** Returns the repair that each stored entry needs in this restore, if there is one. */
  private repair(): Conversion['adjust'] | undefined {
    const { merge, expiry, context } = this;
    if (context.staleRows === 'all') return (table, entry) => (merge as Rebuildable).markStale(table, entry);
    if (!context.lacksExpiries || this.step.ttl?.clock !== 'event') return undefined;
    return (_table, entry, key) => expiry!.renewInternalTimer(key, entry);
  }

  /** A table must not change during a scan, so each scan only gathers keys. Returns false if there may be more. */
  private removeStaleRows(): boolean {
    const { table, merge, context } = this;
    const stale: Key[] = [];
    for (const [key, entry] of this.entries()) {
      if (stale.length < MAX_STALE_KEYS && (merge as Rebuildable).isStale(entry)) stale.push(new Key().copyOf(key));
    }
    this.setRestartTime();
    for (const key of stale) {
      const entry = table.find(key);
      context.cursor.hash = key.hash;
      this.clear(key, entry);
      this.removeIfNeedless(key, entry);
    }
    this.hasStaleRows = stale.length === MAX_STALE_KEYS;
    return !this.hasStaleRows;
  }

  /** Sets the time of the records that a restart emits to the earliest that is not late, and returns it. */
  private setRestartTime(): number {
    const { cursor, wall } = this.context;
    const at = wallResultTime(cursor, wall.now);
    if (timeOriginsOf(this.step).some(hasTime)) cursor.time = at;
    return at;
  }

  /** Loads a kept row if it belongs to this partition. A TTL whose start is unknown runs from the restart. */
  private load({ row, writtenAt }: KeptRow): void {
    const { table, merge, context } = this;
    const { keys, groups } = context;
    const { key } = keys;
    if (!keys.read(row)) throw new MillraceError(keys.explain(row), { record: show(row) });
    key.hash = keys.hash();
    if (keyGroupOf(key.hash) < groups.from || keyGroupOf(key.hash) >= groups.to) return;
    const entry = table.create(key);
    merge.reset(table, entry, key, true);
    merge.load!(table, entry, key, row);
    table.changed(entry);
    if (this.digester.isNeeded)
      this.digester.note(key, undefined, merge.rowOf(table.peekAt(entry), decodeKey(key, [])));
    this.index?.add(key, entry);
    this.expiry?.written(key, entry, true, writtenAt ?? undefined);
  }

  /** A group applies late changes and replayed rows at once. All other records may wait for the watermark. */
  private mayWait(record: unknown): boolean {
    const { time, inputWatermark } = this.context.cursor;
    return this.step.merge.kind !== 'groupBy' || (time > inputWatermark && !(record as Regrouping)['#isStored']);
  }

  private write(record: unknown, key: Key): void {
    const { table, merge, expiry, context } = this;
    if (!merge.accepts(record)) return;
    let entry = table.find(key);
    const isNew = entry < 0;
    if (expiry !== undefined) this.setClocks(context.cursor.time, context.wall.now);
    if (isNew) {
      entry = table.create(key);
      merge.reset(table, entry, key, true);
      table.changed(entry);
      this.index?.add(key, entry);
    } else if (expiry?.read(key, entry) === false) {
      const { time } = context.cursor;
      this.expire(key, entry);
      context.cursor.time = time;
    }
    const { lastChange } = merge;
    this.beginChange(key, entry);
    const before = lastChange === undefined ? this.watchedRow(entry) : undefined;
    // An entry that only its history keeps must behave as if it had been removed, or the TTL would depend on the readers.
    const startsTtl = expiry !== undefined && (isNew || !merge.isNeeded(table, entry));
    const hasChanged = merge.apply(table, entry, key, record);
    if (hasChanged) table.changed(entry);
    if (hasChanged || startsTtl) expiry?.written(key, entry, startsTtl);
    if (hasChanged && this.isWatched && lastChange?.isChanged !== false)
      this.announce(
        key,
        entry,
        before ?? lastChange?.rowBefore(this.keyFields),
        merge.takenRow ?? this.watchedRow(entry),
      );
    this.removeIfNeedless(key, entry);
  }

  private onExpiry(key: Key, entry: number): void {
    this.expire(key, entry);
    this.removeIfNeedless(key, entry);
  }

  private expire(key: Key, entry: number): void {
    const { table } = this;
    const { cursor, wall } = this.context;
    const isOnWall = this.step.ttl!.clock === 'wall';
    cursor.time = isOnWall ? wallResultTime(cursor, wall.now) : this.expiry!.expiresAt(table.peekAt(entry));
    this.clear(key, entry);
  }

  private clear(key: Key, entry: number): void {
    const { table } = this;
    this.beginChange(key, entry);
    const before = this.watchedRow(entry);
    this.merge.reset(table, entry, key, false);
    table.changed(entry);
    this.announce(key, entry, before, undefined);
  }

  /** Building a row has a cost, so this returns undefined unless something reads the table's changes. */
  private watchedRow(entry: number): unknown {
    return this.isWatched ? this.merge.rowOf(this.table.peekAt(entry), this.keyFields) : undefined;
  }

  private beginChange(key: Key, entry: number): void {
    if (!this.isWatched) return;
    decodeKey(key, this.keyFields);
    this.bytesBefore = this.table.sizeBytesOf(entry);
  }

  private get isWatched(): boolean {
    return this.context.isRead || this.emitKept !== undefined || this.history.readers.length > 0;
  }

  private announce(key: Key, entry: number, before: unknown, after: unknown): void {
    if (before === undefined && after === undefined) return;
    const { cursor, emit, isRead, wall } = this.context;
    const { time } = cursor;
    this.emitKept?.(this.keptChange(this.table.peekAt(entry), after ?? before, after === undefined));
    this.digester.note(key, before, after);
    if (this.history.readers.length > 0) this.history.note(key, time, before);
    if (!isRead) return;
    // Both rows were made for this change, or came with its record. Only a copy can tell the size of a live one.
    cursor.givenUpBytes = this.bytesBefore + this.table.sizeBytesOf(entry) || 0;
    emit(this.changeOf(this.keyFields, Number.isNaN(time) ? wall.now : time, before, after));
    cursor.givenUpBytes = 0;
  }

  private keptChange(entry: Peeked, row: unknown, isGone: boolean): KeptChange {
    return { table: this.step.id, row, writtenAt: this.expiry?.writtenAt(entry) ?? null, isGone };
  }

  private removeIfNeedless(key: Key, entry: number): void {
    if (entry < 0 || this.merge.isNeeded(this.table, entry) || this.history.has(key)) return;
    this.index?.remove(key, entry);
    this.table.delete(entry);
  }

  /** Replays the stored rows, and yields whenever the output is blocked. */
  private *emitRows(): Generator<void> {
    const { cursor, emitStored } = this.context;
    const at = this.setRestartTime();
    for (const [key, entry] of this.entries()) {
      const row = this.merge.rowOf(entry, decodeKey(key, []));
      const past = this.isBroadcastInTime ? this.pastOf(key, entry, row) : undefined;
      if (row !== undefined || past !== undefined) {
        emitStored?.({ at, before: undefined, after: row, '#isStored': true, '#past': past } satisfies TableChange);
      }
      if (row !== undefined && this.rewritesKept) this.emitKept!(this.keptChange(entry, row, false));
      if (cursor.blocked) yield;
    }
  }

  private pastOf(key: Key, entry: Peeked, row: unknown): RowPast | undefined {
    const changes = this.history.changesOf(key);
    if (row === undefined && changes.length === 0) return undefined;
    return { changes, expiresAt: this.step.ttl?.clock === 'event' ? this.expiry!.expiresAt(entry) : Infinity };
  }

  /** Yields every key with its entry. Each pair is valid until the next is yielded. */
  private *entries(): Generator<[Key, Peeked]> {
    const key = new Key();
    for (const page of this.context.state.scan(this.table)) {
      for (let entry = 0; entry < page.rows.end; entry++) {
        if (page.holdsValue(entry)) yield [page.rows.keyOf(entry, key), page.peekAt(entry)];
      }
    }
  }
}

function mergeOf(step: TableStep, context: OperatorContext): Merge {
  const { merge } = step;
  if (merge.kind === 'latest') return new Latest(step, merge, context);
  if (merge.kind === 'patch') return new Patch(step, context);
  if (merge.kind === 'join') return new Joined(merge, context);
  return merge.kind === 'aggregate' ? new StreamAggregates(step, context) : new GroupAggregates(step, context);
}
