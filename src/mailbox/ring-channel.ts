/** A channel between threads: frames through a ring. A frame larger than the free space crosses in pieces. */

import { HeaderReader } from '../data/rows/row-reader.js';
import { RowWriter } from '../data/rows/row-writer.js';
import type { Batch } from './batch.js';
import type { Load, Receiver, Sender } from './channel.js';
import type { Doorbell } from './doorbell.js';
import { Frame, PREFIX_BYTES } from './frame.js';
import type { Ring } from './ring.js';

export class RingSender implements Sender {
  private readonly rows = new RowWriter();
  private readonly overflow: Uint8Array[] = [];

  constructor(
    private readonly ring: Ring,
    private readonly receiver: Doorbell,
  ) {}

  get full(): boolean {
    return this.overflow.length > 0 || this.ring.isHeld;
  }

  add(batch: Batch, record: unknown): number {
    this.rows.write(record);
    batch.count++;
    return this.rows.at;
  }

  send(batch: Batch): void {
    const frame = Frame.encode(batch, this.rows);
    this.rows.begin();
    this.ring.recordsSent += batch.count;
    batch.release();
    const written = this.overflow.length > 0 ? 0 : this.write(frame);
    if (written < frame.length) this.overflow.push(new Uint8Array(frame.subarray(written)));
  }

  pump(): boolean {
    let moved = false;
    for (let first = this.overflow[0]; first !== undefined; first = this.overflow[0]) {
      const written = this.write(first);
      moved ||= written > 0;
      if (written < first.length) {
        if (written > 0) this.overflow[0] = first.subarray(written);
        break;
      }
      this.overflow.shift();
    }
    return moved;
  }

  private write(bytes: Uint8Array): number {
    const written = this.ring.write(bytes);
    if (written > 0) this.receiver.ring();
    return written;
  }
}

export class RingReceiver implements Receiver {
  private readonly headers = new HeaderReader();
  private readonly prefix = new Frame(PREFIX_BYTES);
  /** The frame being read. It is borrowed only if it can be read whole at once. */
  private frame: Frame | undefined = undefined;
  private filledBytes = 0;
  private recordsReceived = 0;

  constructor(
    private readonly ring: Ring,
    private readonly sender: Doorbell,
  ) {}

  receive(): Batch | undefined {
    const { ring, prefix } = this;
    if (ring.readableBytes === 0) return undefined;
    if (this.frame === undefined) {
      this.filledBytes = ring.read(prefix.bytes, 0, PREFIX_BYTES);
      const isWhole = ring.readableBytes >= prefix.sizeBytes - PREFIX_BYTES;
      this.frame = isWhole ? Frame.borrow(prefix.sizeBytes) : new Frame(prefix.sizeBytes);
      this.frame.bytes.set(prefix.bytes);
    }
    const { frame } = this;
    this.filledBytes += ring.read(frame.bytes, this.filledBytes, frame.sizeBytes - this.filledBytes);
    if (ring.writerWaits) this.sender.ring();
    if (this.filledBytes < frame.sizeBytes) return undefined;
    this.frame = undefined;
    const batch = frame.decode(this.headers);
    this.recordsReceived = (this.recordsReceived + batch.count) | 0;
    return batch;
  }

  measure(load: Load): void {
    load.waiting += (this.ring.recordsSent - this.recordsReceived) | 0;
    load.fill = Math.max(load.fill, this.ring.fill);
  }

  hold(isHeld: boolean): void {
    this.ring.isHeld = isHeld;
    if (!isHeld) this.sender.ring();
  }
}
