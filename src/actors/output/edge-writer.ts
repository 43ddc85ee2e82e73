import { placed, show } from '../../base/errors.js';
import { BATCH_BYTES, Batch, PARTIALS, RECORD } from '../../mailbox/batch.js';
import type { Sender } from '../../mailbox/channel.js';
import type { Cursor } from '../../plan/operator.js';
import type { Epoch } from '../epoch.js';

/** The time and watermark that records are sent with. */
interface Stamp {
  readonly time: number;
  readonly watermark: number;
}

export interface WriterContext {
  readonly cursor: Cursor;
  readonly epoch: Epoch;
  /** How many records fill a batch: at most `BATCH_RECORDS`. */
  readonly batchRecords: number;
}

/** One actor's end of an edge: a batch being filled for each of the edge's channels. */
export class EdgeWriter {
  /** Set if each of the actor's records comes here as it was emitted, and goes down one channel and nowhere else. */
  isOnlyReader = false;
  private readonly cursor: Cursor;
  private readonly epoch: Epoch;
  private readonly batchRecords: number;
  private readonly open: (Batch | undefined)[];
  private readonly sentWatermarks: Float64Array;
  private readonly sentIdle: boolean[];
  private readonly sentEpochs: Float64Array;

  /** `stamp` is the cursor, unless a combiner holds records back and so must hold the watermark back too. */
  constructor(
    private readonly toStep: string,
    private readonly senders: readonly Sender[],
    { cursor, epoch, batchRecords }: WriterContext,
    private readonly stamp: Stamp,
  ) {
    this.cursor = cursor;
    this.epoch = epoch;
    this.batchRecords = batchRecords;
    this.open = senders.map(() => undefined);
    this.sentIdle = senders.map(() => false);
    this.sentEpochs = new Float64Array(senders.length);
    this.sentWatermarks = new Float64Array(senders.length).fill(-Infinity);
  }

  get full(): boolean {
    for (const sender of this.senders) if (sender.full) return true;
    return false;
  }

  push(channel: number, record: unknown, hash: number, kind: number = RECORD): void {
    const batch = this.open[channel] ?? this.begin(channel);
    const at = batch.count;
    let sizeBytes: number;
    try {
      const givenUpBytes = this.isOnlyReader ? this.cursor.givenUpBytes : 0;
      sizeBytes = this.senders[channel]!.add(
        batch,
        record,
        kind === PARTIALS ? (record as Int32Array).byteLength : givenUpBytes,
      );
    } catch (error) {
      throw placed(error, { step: this.toStep, record: show(record) });
    }
    if (kind !== RECORD) batch.setKind(at, kind);
    batch.times[at] = this.stamp.time;
    batch.watermarks[at] = this.stamp.watermark;
    batch.hashes[at] = hash;
    if (batch.count === this.batchRecords || sizeBytes >= BATCH_BYTES) this.send(channel, batch);
  }

  pump(): boolean {
    let moved = false;
    for (const sender of this.senders) moved = sender.pump() || moved;
    return moved;
  }

  /** Sends waiting records and any new watermark, on each channel that has room. */
  flush(): void {
    for (const [channel, sender] of this.senders.entries()) {
      const hasMoved =
        this.stamp.watermark > this.sentWatermarks[channel]! ||
        this.epoch.value > this.sentEpochs[channel]! ||
        this.cursor.isIdle !== this.sentIdle[channel];
      const hasNews = this.open[channel] !== undefined || hasMoved;
      if (hasNews && !sender.full) this.send(channel, this.current(channel));
    }
  }

  endTurn(): void {
    for (const channel of this.senders.keys()) {
      const batch = this.current(channel);
      batch.endsTurn = true;
      this.send(channel, batch);
    }
  }

  /** Sends a batch down every channel, with the barrier of `checkpoint` unless that is 0. */
  sendAll(checkpoint: number): void {
    for (const channel of this.senders.keys()) {
      const batch = this.current(channel);
      batch.barrier = checkpoint;
      this.send(channel, batch);
    }
  }

  private begin(channel: number): Batch {
    const batch = Batch.acquire();
    this.open[channel] = batch;
    return batch;
  }

  private current(channel: number): Batch {
    return this.open[channel] ?? Batch.acquire();
  }

  private send(channel: number, batch: Batch): void {
    const sender = this.senders[channel]!;
    this.open[channel] = undefined;
    batch.watermark = this.stamp.watermark;
    batch.isIdle = this.cursor.isIdle;
    this.sentWatermarks[channel] = batch.watermark;
    this.sentIdle[channel] = batch.isIdle;
    this.sentEpochs[channel] = batch.epoch = this.epoch.value;
    sender.send(batch);
    if (sender.full) this.cursor.blocked = true;
  }
}
