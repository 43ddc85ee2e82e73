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
}

const MIN_RING_BYTES = 4 * 1024;
/** This holds a few milliseconds of records, which is enough to ride out a pause on either side. */
const MAX_RING_BYTES = 2 * 1024 * 1024;

const nameOf = ({ edge, from, to }: ChannelAddress): string => `${from}>${to} ${edge}`;

export interface NetworkLayout {
  readonly workers: number;
  readonly sources: number;
  readonly channels: readonly ChannelAddress[];
  /** Gives rings to the channels within a thread too, so that every record is encoded. */
  readonly encodesAll?: boolean;
}

/** Shares `budgetBytes` among the channels that cross threads. */
export function allocateNetwork(
  { workers, sources, channels, encodesAll }: NetworkLayout,
  budgetBytes: number,
  leastRingBytes: number = MIN_RING_BYTES,
): NetworkMemory {
  const crossing = channels.filter(({ from, to }) => encodesAll || from !== to);
  const shareBytes = Math.min(Math.max(budgetBytes / crossing.length, leastRingBytes), MAX_RING_BYTES);
  const ringBytes = 2 ** Math.floor(Math.log2(shareBytes));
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
    return new Doorbell(this.memory.doorbells, worker);
  }

  /** `source` and `peers` are indexes into the job's sources. */
  alignment(source: number, worker: number, peers: readonly number[]): WatermarkAlignment {
    const { workers, alignment } = this.memory;
    const doorbells = Array.from({ length: workers }, (_, each) => this.doorbell(each));
    const slots = peers.flatMap((peer) => doorbells.map((_, each) => peer * workers + each));
    return new WatermarkAlignment(alignment, source * workers + worker, slots, doorbells);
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
