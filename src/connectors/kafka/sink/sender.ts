/** Places messages in partitions, and sends them in order, in batches that a broker takes. */
import { show } from '../../../base/errors.js';
import { BATCH_BYTES } from '../batch-layout.js';
import { Fault, isFault } from '../fault.js';
import { LogCursor } from '../stored/log.js';
import type { Outlet, Producer } from './outlet.js';
import { hashOf } from './partitioner.js';
import { Records } from './record-batch.js';

export interface Limits {
  readonly maxMessageBytes: number;
  /** A timestamp that is further ahead of the clock is lowered. */
  readonly maxTimeAheadMs: number;
}

/** Encoding and compressing a round holds the worker up. */
const ROUND_BYTES = 1024 * 1024;
/** Messages without a key stay with one partition for this much, which makes batches worth compressing. */
const STICKY_BYTES = 16 * 1024;
const SEQUENCES = 2 ** 31;

/** What one call of `produce` sends. It is used again for the next, since new buffers make V8 collect garbage often. */
export class Round {
  /** By partition, those that have messages. */
  readonly records: Map<number, Records> = new Map();
  private readonly all: (Records | undefined)[] = [];
  largest: { readonly sizeBytes: number; readonly key: Buffer | null } = { sizeBytes: 0, key: null };
  private sizeBytes = 0;

  /** Adds the message that the cursor stands on. Returns false if it has to go in the next round. */
  add(log: LogCursor, partition: number, maxBytes: number): boolean {
    const { sizeInBatch: sizeBytes, keyAt, keyLength } = log;
    if (this.sizeBytes >= ROUND_BYTES) return false;
    this.all[partition] ??= new Records();
    const records = this.all[partition];
    if (records.count === 0) {
      this.records.set(partition, records);
    } else if (BATCH_BYTES + records.boundBytes + sizeBytes > maxBytes) {
      return false;
    }
    records.add(log);
    this.sizeBytes += sizeBytes;
    if (sizeBytes > this.largest.sizeBytes) {
      this.largest = { sizeBytes, key: keyLength < 0 ? null : log.bytes.subarray(keyAt, keyAt + keyLength) };
    }
    return true;
  }

  clear(): void {
    for (const records of this.records.values()) records.clear();
    this.records.clear();
    this.largest = { sizeBytes: 0, key: null };
    this.sizeBytes = 0;
  }
}

/** Sending each round after the one before keeps the order of every partition. A round is valid until the next. */
export function* roundsOf(logs: readonly Uint8Array[], partitions: number, limits: Limits): Generator<Round> {
  const latestTime = Date.now() + limits.maxTimeAheadMs;
  let unkeyedBytes = Math.floor(Math.random() * partitions) * STICKY_BYTES;

  /** Starts with the message that the cursor stands on. Returns false if the round is full before the log ends. */
  const fill = (round: Round, log: LogCursor): boolean => {
    do {
      const { keyLength } = log;
      const place = keyLength < 0 ? Math.floor(unkeyedBytes / STICKY_BYTES) : hashOf(log.view, log.keyAt, keyLength);
      if (log.time > latestTime) log.time = latestTime;
      if (!round.add(log, place % partitions, limits.maxMessageBytes)) return false;
      if (keyLength < 0) unkeyedBytes += log.sizeInBatch;
    } while (log.next());
    return true;
  };

  const round = new Round();
  for (const bytes of logs) {
    const log = new LogCursor(bytes);
    if (log.next()) for (; !fill(round, log); round.clear()) yield round;
  }
  if (round.records.size > 0) yield round;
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
    const batches = [...round.records].map(([partition, records]) => ({
      partition,
      records,
      sequence: sequences.get(partition) ?? 0,
    }));
    try {
      await this.outlet.produce(this.producer, batches);
    } catch (error) {
      if (!isFault(error, 'MESSAGE_TOO_LARGE')) throw error;
      const { sizeBytes, key } = round.largest;
      throw new Fault(
        error.code,
        `the largest message takes ${BATCH_BYTES + sizeBytes} bytes and has the key ${show(key?.toString() ?? null)}`,
      );
    }
    for (const { partition, records, sequence } of batches)
      sequences.set(partition, (sequence + records.count) % SEQUENCES);
  }
}
