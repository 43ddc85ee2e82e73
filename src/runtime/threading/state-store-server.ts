/** The way from the workers to a user's state store, which lives on the main thread. */
import { randomBytes } from 'node:crypto';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { type HostedCall, hostedCalls } from '../../base/async/hosted-call.js';
import type { OpenStateStore, StateChange, StateStore } from '../../contracts/state-store.js';
import type { StoreLink } from '../../state/stores/own-store.js';
import { type BlockingPort, callBlocking, connect, serve, serveBlocking } from './control.js';

/** A worker's ends of the asynchronous channel and of the blocking one. */
export interface StorePorts {
  readonly later: MessagePort;
  readonly now: BlockingPort;
}

/** Serves the store to the workers of one attempt. */
export class StateStoreServer {
  private readonly call: HostedCall;
  private readonly ports: MessagePort[] = [];
  /** Begins every key. A write of an earlier attempt, which was given up on, may yet land, and must not be read. */
  private readonly prefix = randomBytes(4);
  private opened: OpenStateStore | undefined;

  constructor(
    private readonly store: StateStore,
    private readonly signal: AbortSignal,
    limitMs: number,
  ) {
    this.call = hostedCalls(`The state store ${store.location}`, signal, limitMs);
  }

  open(): Promise<void> {
    return this.call('be opened', async () => {
      const opened = await this.store.open(this.signal);
      if (this.signal.aborted) await opened.close();
      else this.opened = opened;
    });
  }

  /** What the store gives is copied, since a view would take its whole buffer to the other thread. */
  connectWorker(): StorePorts {
    const { call, prefix } = this;
    const prefixed = (key: Uint8Array): Uint8Array => {
      // Not a `Buffer`, whose whole pool a store that keeps the key would keep too.
      const whole = new Uint8Array(prefix.length + key.length);
      whole.set(prefix);
      whole.set(key, prefix.length);
      return whole;
    };
    const service = {
      getAll: (keys: Uint8Array[]) =>
        call('be read', async () => {
          const values = await Promise.all(keys.map((key) => this.opened!.get(prefixed(key))));
          return values.map((value) => (value ? new Uint8Array(value) : undefined));
        }),
      scan: (from: Uint8Array, to: Uint8Array, limit: number) =>
        call('be scanned', async () => {
          const entries = await this.opened!.scan(prefixed(from), prefixed(to), limit);
          return entries.map(({ value }) => new Uint8Array(value));
        }),
      write: (changes: readonly StateChange[]) =>
        call('be written', async () => {
          await this.opened!.write(changes.map(({ key, value }) => ({ key: prefixed(key), value })));
        }),
    };
    const [later, now] = [new MessageChannel(), new MessageChannel()];
    const isAnswered = new Int32Array(new SharedArrayBuffer(4));
    serve(service, later.port1);
    serveBlocking(service, { port: now.port1, isAnswered });
    this.ports.push(later.port1, now.port1);
    return { later: later.port2, now: { port: now.port2, isAnswered } };
  }

  async close(): Promise<void> {
    for (const port of this.ports) port.close();
    await this.opened?.close();
  }
}

export function linkOver({ later, now }: StorePorts): StoreLink {
  return {
    later: connect<StoreLink['later']>(later),
    now: { getAll: (keys) => callBlocking(now, 'getAll', keys), scan: (...args) => callBlocking(now, 'scan', ...args) },
  };
}
