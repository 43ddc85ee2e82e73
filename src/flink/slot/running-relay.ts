import { setImmediate } from 'node:timers/promises';
import { Relay, type RelayLayout, type SendMessage } from '../../mailbox/relay.js';

/** How often the sources' watermarks are sent, if no records take them along. */
const WATERMARKS_MS = 10;

/** A relay that this thread's event loop drives. */
export class RunningRelay extends Relay {
  private isStopped = false;
  private readonly timer: NodeJS.Timeout;

  constructor(layout: RelayLayout, own: number, send: SendMessage) {
    super(layout, own, send);
    for (const link of this.links) void this.serve(link);
    this.timer = setInterval(() => {
      for (const link of this.links) this.sendWatermarks(link);
    }, WATERMARKS_MS);
  }

  stop(): void {
    this.isStopped = true;
    clearInterval(this.timer);
    for (const { doorbell } of this.links) doorbell.ring();
  }

  private async serve(link: Relay['links'][number]): Promise<void> {
    while (!this.isStopped) {
      link.doorbell.arm();
      this.pump(link);
      await link.doorbell.rung();
      // A bell that has already rung resolves at once, which would starve the pipes.
      await setImmediate();
    }
  }
}
