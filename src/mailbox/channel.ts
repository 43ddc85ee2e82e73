import { Copier } from '../data/rows/copy.js';
import { type Batch, BLANK_RECORDS } from './batch.js';

/** The sending end of a bounded, first-in first-out channel between two actors. */
export interface Sender {
  /**
   * Adds a record to the batch that will be sent next, and returns the size of that batch's records in bytes. Later
   * changes to the record do not reach the receiver, unless `givenUpBytes` is above 0: that promises that there will be
   * none, and gives the record's size.
   */
  add(batch: Batch, record: unknown, givenUpBytes: number): number;
  /** Always accepts: what does not fit waits in an overflow. The channel is bounded as senders park while `full`. */
  send(batch: Batch): void;
  readonly full: boolean;
  /** Moves overflow into the channel, and reports whether any moved. */
  pump(): boolean;
}

export interface Load {
  /** How many records have been sent and not yet received. */
  waiting: number;
  /** How full the fullest channel is, from 0 to 1. */
  fill: number;
}

export interface Receiver {
  /** Adds this channel's load to `load`. */
  measure(load: Load): void;
  receive(): Batch | undefined;
  /** While held, the channel counts as full, so a receiver that has read ahead still applies backpressure. */
  hold(isHeld: boolean): void;
}

const LOCAL_BATCHES = 4;

/** A channel within one thread. It carries copies of the records, which are cheaper than their bytes. */
export class LocalChannel implements Sender, Receiver {
  private readonly queue: Batch[] = [];
  private readonly copier = new Copier();
  private isHeld = false;

  add(batch: Batch, record: unknown, givenUpBytes: number): number {
    const { copier } = this;
    copier.sizeBytes += givenUpBytes;
    const copy = givenUpBytes > 0 ? record : copier.copy(record);
    if (batch.count === 0) batch.records = BLANK_RECORDS.slice();
    batch.records[batch.count++] = copy;
    return copier.sizeBytes;
  }

  get full(): boolean {
    return this.isHeld || this.queue.length >= LOCAL_BATCHES;
  }

  send(batch: Batch): void {
    this.copier.sizeBytes = 0;
    this.queue.push(batch);
  }

  pump(): boolean {
    return false;
  }

  receive(): Batch | undefined {
    return this.queue.shift();
  }

  measure(load: Load): void {
    for (const { count } of this.queue) load.waiting += count;
    load.fill = Math.max(load.fill, Math.min(this.queue.length / LOCAL_BATCHES, 1));
  }

  hold(isHeld: boolean): void {
    this.isHeld = isHeld;
  }
}
