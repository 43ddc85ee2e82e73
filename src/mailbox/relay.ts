/**
 * Channels between processes. Such a channel has a ring at each end, and actors use those as they use any other. A
 * relay in each process stands in for the remote workers: it answers their doorbells, and copies bytes from the
 * sender's ring to the receiver's on credit, never more than that has room for. So what arrives is always stored at
 * once, and a full or aligning channel blocks no other on the same link.
 */
import { invariant } from '../base/errors.js';
import { Doorbell } from './doorbell.js';
import { allocateNetwork, type ChannelAddress, type NetworkLayout, type NetworkMemory, nameOf } from './network.js';
import { Ring } from './ring.js';
import { WatermarkAlignment } from './watermark-alignment.js';

/**
 * A message is a run of parts, each with a header of four words: its kind, its channel or alignment slot, and two
 * more. Every size is a multiple of 8, since V8 copies unaligned shared memory one byte at a time.
 */
const HEADER_BYTES = 16;
/** The size of the bytes that follow, and the ring's count of records. */
const BYTES = 1;
/** How many bytes the receiver has freed, and whether it holds the channel. */
const CREDIT = 2;
/** A source's watermark, as a double. */
const WATERMARK = 3;

const MESSAGE_BYTES = 256 * 1024;
/** Credit is returned once this share of the ring is free again. */
const CREDIT_SHARE = 1 / 4;

export interface RelayLayout extends NetworkLayout {
  /** The process of each worker. `channels` may leave out those that have no end in this process. */
  readonly processes: readonly number[];
  readonly ringBytes: number;
}

/** Must deliver the messages for each process in order. The bytes are valid only during the call. */
export type SendMessage = (process: number, message: Uint8Array) => void;

interface Outgoing {
  readonly ring: Ring;
  readonly sender: Doorbell;
  creditBytes: number;
}

interface Incoming {
  readonly ring: Ring;
  readonly receiver: Doorbell;
  /** What has arrived since its credit was last returned. */
  owedBytes: number;
  wasHeld: boolean;
}

/** Another process. Both ends number a link's channels by their order in the layout. */
interface Link {
  readonly process: number;
  readonly doorbell: Doorbell;
  readonly outgoing: readonly Outgoing[];
  readonly incoming: readonly Incoming[];
  /** The watermarks that it was last sent, in the order of `ownSlots`. */
  readonly told: Float64Array;
}

/** One process's end of all its links. It is synchronous, so a simulation can run it too. */
export class Relay {
  /** For the workers of this process. */
  readonly memory: NetworkMemory;
  readonly links: readonly Link[];

  private readonly workers: readonly Doorbell[];
  /** The alignment slots that the sources of this process write. */
  private readonly ownSlots: readonly number[];
  private readonly alignment: WatermarkAlignment;
  private readonly bytes: Uint8Array;
  private readonly view: DataView;
  private sizeBytes = 0;

  constructor(
    private readonly layout: RelayLayout,
    own: number,
    private readonly send: SendMessage,
  ) {
    const { processes, ringBytes } = layout;
    const channels = layout.channels.filter(({ from, to }) => processes[from] === own || processes[to] === own);
    // All the workers of another process share one doorbell here.
    const doorbellOf = processes.map((process, worker) => (process === own ? worker : processes.indexOf(process)));
    this.memory = { ...allocateNetwork({ ...layout, channels }, 0, ringBytes), doorbellOf };
    const doorbell = (worker: number): Doorbell => new Doorbell(this.memory.doorbells, doorbellOf[worker]!);
    const ring = (address: ChannelAddress): Ring => new Ring(this.memory.rings.get(nameOf(address))!);

    this.workers = processes.flatMap((process, worker) => (process === own ? [doorbell(worker)] : []));
    const slots = Array.from({ length: layout.sources * layout.workers }, (_, slot) => slot);
    this.ownSlots = slots.filter((slot) => processes[slot % layout.workers] === own);
    this.alignment = new WatermarkAlignment(this.memory.alignment, -1, [], this.workers);
    this.bytes = new Uint8Array(MESSAGE_BYTES);
    this.view = new DataView(this.bytes.buffer);
    this.links = [...new Set(processes)]
      .filter((process) => process !== own)
      .map((process) => ({
        process,
        doorbell: doorbell(processes.indexOf(process)),
        outgoing: channels
          .filter(({ to }) => processes[to] === process)
          .map((address) => ({ ring: ring(address), sender: doorbell(address.from), creditBytes: ringBytes })),
        incoming: channels
          .filter(({ from }) => processes[from] === process)
          .map((address) => ({ ring: ring(address), receiver: doorbell(address.to), owedBytes: 0, wasHeld: false })),
        told: new Float64Array(this.ownSlots.length).fill(Infinity),
      }));
  }

  /** Sends all that is due on a link. Call it whenever the link's doorbell has rung. */
  pump(link: Link): void {
    const { incoming, outgoing } = link;
    for (let channel = 0; channel < incoming.length; channel++) this.addCredit(link, channel);
    for (let channel = 0; channel < outgoing.length; channel++) this.addBytes(link, channel);
    if (this.sizeBytes > 0) this.addWatermarks(link);
    this.flush(link);
  }

  /** Call this every few milliseconds, since watermarks otherwise only go along with other parts. */
  sendWatermarks(link: Link): void {
    this.addWatermarks(link);
    this.flush(link);
  }

  /** Stores a message from another process. It should start at a multiple of 8 bytes. */
  receive(process: number, message: Uint8Array): void {
    const link = this.links.find((each) => each.process === process)!;
    const view = new DataView(message.buffer, message.byteOffset, message.length);
    for (let at = 0; at < message.length; at += HEADER_BYTES) {
      const kind = view.getInt32(at, true);
      const index = view.getInt32(at + 4, true);
      const sizeBytes = view.getInt32(at + 8, true);
      const extra = view.getInt32(at + 12, true);
      if (kind === BYTES) {
        const channel = link.incoming[index]!;
        channel.ring.recordsSent = extra;
        const written = channel.ring.write(message.subarray(at + HEADER_BYTES, at + HEADER_BYTES + sizeBytes));
        invariant(written === sizeBytes, 'bytes that are sent on credit fit their ring');
        channel.owedBytes += sizeBytes;
        channel.receiver.ring();
        at += sizeBytes;
      } else if (kind === CREDIT) {
        const channel = link.outgoing[index]!;
        channel.creditBytes += sizeBytes;
        channel.ring.isHeld = extra === 1;
        channel.sender.ring();
      } else {
        this.alignment.publishFor(index, view.getFloat64(at + 8, true));
      }
    }
    link.doorbell.ring();
  }

  private addCredit(link: Link, index: number): void {
    const channel = link.incoming[index]!;
    const { ring } = channel;
    const leastBytes = this.layout.ringBytes * CREDIT_SHARE;
    // The flag is set before the free space is measured, so that a read in between still wakes the relay.
    ring.writerWaits = channel.owedBytes >= leastBytes;
    const freedBytes = channel.owedBytes - ring.readableBytes;
    const { isHeld } = ring;
    if (freedBytes < leastBytes && isHeld === channel.wasHeld) return;
    channel.owedBytes -= freedBytes;
    channel.wasHeld = isHeld;
    this.addHeader(link, CREDIT, index, freedBytes, Number(isHeld));
  }

  private addWatermarks(link: Link): void {
    for (const [i, slot] of this.ownSlots.entries()) {
      const watermark = this.alignment.watermarkOf(slot);
      if (watermark === link.told[i]) continue;
      link.told[i] = watermark;
      this.addHeader(link, WATERMARK, slot, 0, 0);
      this.view.setFloat64(this.sizeBytes - 8, watermark, true);
    }
  }

  private addBytes(link: Link, index: number): void {
    const channel = link.outgoing[index]!;
    const { ring } = channel;
    let leftBytes = Math.min(ring.readableBytes, channel.creditBytes);
    if (leftBytes === 0) return;
    channel.creditBytes -= leftBytes;
    while (leftBytes > 0) {
      if (this.sizeBytes + HEADER_BYTES >= MESSAGE_BYTES) this.flush(link);
      const sizeBytes = Math.min(leftBytes, MESSAGE_BYTES - HEADER_BYTES - this.sizeBytes);
      this.addHeader(link, BYTES, index, sizeBytes, ring.recordsSent);
      this.sizeBytes += ring.read(this.bytes, this.sizeBytes, sizeBytes);
      leftBytes -= sizeBytes;
    }
    if (ring.writerWaits) channel.sender.ring();
  }

  private addHeader(link: Link, kind: number, index: number, sizeBytes: number, extra: number): void {
    if (this.sizeBytes + HEADER_BYTES > MESSAGE_BYTES) this.flush(link);
    const { view, sizeBytes: at } = this;
    view.setInt32(at, kind, true);
    view.setInt32(at + 4, index, true);
    view.setInt32(at + 8, sizeBytes, true);
    view.setInt32(at + 12, extra, true);
    this.sizeBytes += HEADER_BYTES;
  }

  private flush({ process }: Link): void {
    if (this.sizeBytes > 0) this.send(process, this.bytes.subarray(0, this.sizeBytes));
    this.sizeBytes = 0;
  }
}
