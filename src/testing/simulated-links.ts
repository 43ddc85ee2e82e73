import { Network, type NetworkLayout } from '../mailbox/network.js';
import { Relay } from '../mailbox/relay.js';
import type { Random } from './random.js';

/** In one attempt, a message waits for up to about 2 to the power of this many steps. */
const MAX_DELAY_BITS = 5;
const WATERMARKS_ODDS = 16;

/** The real relays of a cluster's processes, joined by queues that deliver in order and late. */
export class SimulatedLinks {
  private readonly relays: Relay[];
  private readonly networks: Network[];
  private readonly processes: number[];
  private readonly queues = new Map<string, { from: number; to: number; messages: Uint8Array[] }>();
  private readonly delayOdds: number;

  constructor(
    layout: NetworkLayout & { readonly ringBytes: number },
    workersPerSlot: number,
    private readonly random: Random,
  ) {
    const processes = Array.from({ length: layout.workers }, (_, worker) => Math.floor(worker / workersPerSlot));
    this.processes = processes;
    this.relays = [...new Set(processes)].map(
      (from) => new Relay({ ...layout, processes }, from, (to, message) => this.enqueue(from, to, message.slice())),
    );
    this.networks = this.relays.map(({ memory }) => new Network(memory));
    this.delayOdds = 1 << random.below(MAX_DELAY_BITS + 1);
  }

  networkOf(worker: number): Network {
    return this.networks[this.processes[worker]!]!;
  }

  /**
   * Now and then, or if `isForced`, runs the relays and delivers one message. Reports whether it delivered any. A link
   * is served only once its doorbell has rung, so a wake-up that is lost stalls the simulation as it would a job.
   */
  step(isForced: boolean): boolean {
    const { random } = this;
    if (!isForced && random.below(this.delayOdds) !== 0) return false;
    for (const relay of this.relays) {
      for (const link of relay.links) {
        if (isForced || random.below(WATERMARKS_ODDS) === 0) relay.sendWatermarks(link);
        if (link.doorbell.isArmed) continue;
        link.doorbell.arm();
        relay.pump(link);
      }
    }
    const waiting = [...this.queues.values()].filter(({ messages }) => messages.length > 0);
    if (waiting.length === 0) return false;
    const { from, to, messages } = waiting[random.below(waiting.length)]!;
    this.relays[to]!.receive(from, messages.shift()!);
    return true;
  }

  private enqueue(from: number, to: number, message: Uint8Array): void {
    const name = `${from}>${to}`;
    if (!this.queues.has(name)) this.queues.set(name, { from, to, messages: [] });
    this.queues.get(name)!.messages.push(message);
  }
}
