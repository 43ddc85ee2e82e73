import { invariant } from '../base/errors.js';
import { LocalChannel, type Receiver, type Sender } from './channel.js';
import { Doorbell } from './doorbell.js';
import { Ring } from './ring.js';
import { RingReceiver, RingSender } from './ring-channel.js';
import { WatermarkAlignment } from './watermark-alignment.js';

/** One channel of a job: the edge that it belongs to, and the workers at its ends. */
export interface ChannelAddress {
  readonly edge: string;
  readonly from: number;
  readonly to: number;
}

/** All the memory that a job's workers share for their mailboxes. */
export interface NetworkMemory {
  readonly workers: number;
  readonly doorbells: SharedArrayBuffer;
  readonly alignment: SharedArrayBuffer;
  readonly rings: ReadonlyMap<string, SharedArrayBuffer>;
  /** Set if some workers are in other processes (`relay.ts`): whose doorbell is rung for each worker. */
  readonly doorbellOf?: readonly number[];
}

const MIN_RING_BYTES = 4 * 1024;
/** This holds a few milliseconds of records, which is enough to ride out a pause on either side. */
const MAX_RING_BYTES = 2 * 1024 * 1024;
/** News from another process takes milliseconds, in which a source reads this many times its usual lead. */
const RELAYED_LEAD = 32;

export const nameOf = ({ edge, from, to }: ChannelAddress): string => `${from}>${to} ${edge}`;

export interface NetworkLayout {
  readonly workers: number;
  readonly sources: number;
  readonly channels: readonly ChannelAddress[];
  /** Gives rings to the channels within a thread too, so that every record is encoded. */
  readonly encodesAll?: boolean;
}

/** The size of each of that many rings. */
export function ringBytesOf(budgetBytes: number, rings: number, leastBytes: number = MIN_RING_BYTES): number {
  return 2 ** Math.floor(Math.log2(Math.min(Math.max(budgetBytes / rings, leastBytes), MAX_RING_BYTES)));
}

/** Shares `budgetBytes` among the channels that cross threads. */
export function allocateNetwork(
  { workers, sources, channels, encodesAll }: NetworkLayout,
  budgetBytes: number,
  leastRingBytes: number = MIN_RING_BYTES,
): NetworkMemory {
  const crossing = channels.filter(({ from, to }) => encodesAll || from !== to);
  const ringBytes = ringBytesOf(budgetBytes, crossing.length, leastRingBytes);
  return {
    workers,
    doorbells: Doorbell.allocate(workers),
    alignment: WatermarkAlignment.allocate(sources * workers),
    rings: new Map(crossing.map((address) => [nameOf(address), Ring.allocate(ringBytes)])),
  };
}

/** One worker's ends of the channels. Each end must be requested only once. */
export class Network {
  private readonly local = new Map<string, LocalChannel>();

  constructor(private readonly memory: NetworkMemory) {}

  doorbell(worker: number): Doorbell {
    return new Doorbell(this.memory.doorbells, this.memory.doorbellOf?.[worker] ?? worker);
  }

  /** `source` and `peers` are indexes into the job's sources. */
  alignment(source: number, worker: number, peers: readonly number[]): WatermarkAlignment {
    const { workers, alignment, doorbellOf } = this.memory;
    const doorbells = Array.from({ length: workers }, (_, each) => this.doorbell(each));
    const slots = peers.flatMap((peer) => doorbells.map((_, each) => peer * workers + each));
    return new WatermarkAlignment(alignment, source * workers + worker, slots, doorbells, doorbellOf && RELAYED_LEAD);
  }

  sender(address: ChannelAddress): Sender {
    const ring = this.memory.rings.get(nameOf(address));
    return ring ? new RingSender(new Ring(ring), this.doorbell(address.to)) : this.localChannel(address);
  }

  receiver(address: ChannelAddress): Receiver {
    const ring = this.memory.rings.get(nameOf(address));
    return ring ? new RingReceiver(new Ring(ring), this.doorbell(address.from)) : this.localChannel(address);
  }

  private localChannel(address: ChannelAddress): LocalChannel {
    invariant(address.from === address.to, 'every channel between workers has a ring');
    const channel = this.local.get(nameOf(address)) ?? new LocalChannel();
    this.local.set(nameOf(address), channel);
    return channel;
  }
}
