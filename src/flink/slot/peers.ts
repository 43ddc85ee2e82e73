/** Control calls between the slots of a job. They take the same path through Flink as its records. */
import { deserialize, serialize } from 'node:v8';
import { type Calls, callsThrough, type Outcome, outcomeOf, resultOf } from '../../runtime/threading/control.js';
import type { Frame, SendFrame } from './pipe.js';

/** A frame between slots has its sender as its first word. Its second is this, or else the number of an attempt. */
export const CALL = 0;

type ServiceName = 'member' | 'leader';

type Message =
  | { readonly id: number; readonly service: ServiceName; readonly name: string; readonly args: unknown[] }
  | { readonly id: number; readonly outcome: Outcome<unknown> };

export class Peers {
  readonly services: Partial<Record<ServiceName, object>> = {};
  private readonly waiting = new Map<number, (outcome: Outcome<unknown>) => void>();
  private calls = 0;

  constructor(
    readonly own: number,
    private readonly send: SendFrame,
  ) {}

  /** Calls to one slot begin in their order. One to a slot that has died never settles: Flink then ends this one too. */
  connect<Service>(slot: number, service: ServiceName): Calls<Service> {
    return callsThrough(async (name, args) => {
      if (slot === this.own) return resultOf(await outcomeOf(this.services[service], name, args));
      const id = ++this.calls;
      this.post(slot, { id, service, name, args });
      return resultOf(await new Promise<Outcome<unknown>>((resolve) => this.waiting.set(id, resolve)));
    });
  }

  receive({ first: from, body }: Required<Frame>): void {
    // The copy is needed, since the typed arrays in the result are views of it.
    const message = deserialize(Buffer.from(body)) as Message;
    const { id } = message;
    if ('outcome' in message) {
      this.waiting.get(id)!(message.outcome);
      this.waiting.delete(id);
    } else {
      const { service, name, args } = message;
      void outcomeOf(this.services[service], name, args).then((outcome) => this.post(from, { id, outcome }));
    }
  }

  private post(slot: number, message: Message): void {
    this.send({ kind: slot, first: this.own, second: CALL, body: serialize(message) });
  }
}
