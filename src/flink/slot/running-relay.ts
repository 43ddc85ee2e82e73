import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { Relay, type RelayLayout, type SendMessage } from '../../mailbox/relay.js';

/** How often the sources' watermarks are sent, if no records take them along. */
const WATERMARKS_MS = 10;
/**
 * A message wakes seven threads on its way, which costs more than its bytes do. So after it has sent records, a link
 * gathers more for this long. What follows a quiet spell leaves at once.
 */
const GATHER_MS = 3;
/** A message this small holds no more than credit, watermarks, a barrier or a few records. */
const SMALL_BYTES = 4096;

/** A relay that this thread's event loop drives. */
export class RunningRelay {
  readonly relay: Relay;
  /** The processes that have been sent a message since the last tick of the timer. */
  private readonly served = new Set<number>();
  private pumpedBytes = 0;
  private isStopped = false;
  private readonly timer: NodeJS.Timeout;

  constructor(layout: RelayLayout, own: number, send: SendMessage) {
    const relay = new Relay(layout, own, (process, message) => {
      this.pumpedBytes += message.length;
      this.served.add(process);
      send(process, message);
    });
    this.relay = relay;
    for (const link of relay.links) void this.serve(link);
    this.timer = setInterval(() => {
      for (const link of relay.links) if (!this.served.has(link.process)) relay.sendWatermarks(link);
      this.served.clear();
    }, WATERMARKS_MS);
  }

  stop(): void {
    this.isStopped = true;
    clearInterval(this.timer);
    for (const { doorbell } of this.relay.links) doorbell.ring();
  }

  private async serve(link: Relay['links'][number]): Promise<void> {
    while (!this.isStopped) {
      this.pumpedBytes = 0;
      link.doorbell.arm();
      this.relay.pump(link);
      if (this.pumpedBytes > SMALL_BYTES) {
        link.doorbell.disarm();
        await sleep(GATHER_MS);
      } else {
        await link.doorbell.rung();
        // A bell that has already rung resolves at once, which would starve the pipes.
        await setImmediate();
      }
    }
  }
}
