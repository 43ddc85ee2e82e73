/** Places messages in partitions, and sends them in order, in batches that a broker takes. */
import { show } from '../../../base/errors.js';
import { BATCH_BYTES } from '../batch-layout.js';
import { Fault, isFault } from '../fault.js';
import { type Message, sizeOf } from './message.js';
import type { Outlet, Producer } from './outlet.js';
import { hashOf } from './partitioner.js';

/** By partition, what one call of `produce` sends. */
export type Round = ReadonlyMap<number, readonly Message[]>;

/** Encoding and compressing a round holds the worker up. */
const ROUND_BYTES = 1024 * 1024;
/** Messages without a key stay with one partition for this much, which makes batches worth compressing. */
const STICKY_BYTES = 16 * 1024;
const SEQUENCES = 2 ** 31;

/** Sending each round after the one before keeps the order of every partition. */
export function* roundsOf(messages: Iterable<Message>, partitions: number, maxBytes: number): Generator<Round> {
  let round = new Map<number, Message[]>();
  let roundBytes = 0;
  const batchBytes = new Float64Array(partitions);
  let unkeyedBytes = Math.floor(Math.random() * partitions) * STICKY_BYTES;
  for (const message of messages) {
    const bytes = sizeOf(message);
    const partition = (message.key ? hashOf(message.key) : Math.floor(unkeyedBytes / STICKY_BYTES)) % partitions;
    if (message.key === null) unkeyedBytes += bytes;
    if (round.size > 0 && (roundBytes >= ROUND_BYTES || BATCH_BYTES + batchBytes[partition]! + bytes > maxBytes)) {
      yield round;
      round = new Map();
      roundBytes = 0;
      batchBytes.fill(0);
    }
    if (round.get(partition)?.push(message) === undefined) round.set(partition, [message]);
    batchBytes[partition]! += bytes;
    roundBytes += bytes;
  }
  if (round.size > 0) yield round;
}

/** One producer's numbering of its messages. After a failure, a broker takes the same round again at most once. */
export class Sender {
  private readonly sequences = new Map<number, number>();

  constructor(
    private readonly outlet: Outlet,
    readonly producer: Producer,
  ) {}

  async send(round: Round): Promise<void> {
    const { sequences } = this;
    const batches = [...round].map(([partition, messages]) => ({
      partition,
      messages,
      sequence: sequences.get(partition) ?? 0,
    }));
    try {
      await this.outlet.produce(this.producer, batches);
    } catch (error) {
      if (!isFault(error, 'MESSAGE_TOO_LARGE')) throw error;
      const largest = [...round.values()].flat().reduce((a, b) => (sizeOf(b) > sizeOf(a) ? b : a));
      const key = show(largest.key?.toString() ?? null);
      throw new Fault(
        error.code,
        `the largest message takes ${BATCH_BYTES + sizeOf(largest)} bytes and has the key ${key}`,
      );
    }
    for (const { partition, messages, sequence } of batches)
      sequences.set(partition, (sequence + messages.length) % SEQUENCES);
  }
}
