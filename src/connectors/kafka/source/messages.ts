/** Picks the committed messages out of what a broker sent, and makes records of them. */
import { synchronous } from '../../../base/callback.js';
import type { Decoded, Undecodable } from '../../../contracts/connector.js';
import { VarintReader } from '../../../formats/varint.js';
import { IS_CONTROL, IS_TRANSACTIONAL } from '../batch-layout.js';
import type { TopicPartition } from '../cluster.js';
import type { Deletions } from '../stored/deletions.js';
import type { KafkaHeader, KafkaRecord } from '../types.js';
import { type Batch, countOf, type Message, messageAt, messagesIn } from './batches.js';
import { BadMessage, type Decode, decodeBytes, keyIn, NotReady, valueIn } from './decoders.js';
import type { AbortedTransaction } from './fetch-response.js';

const ABORT = 0;
/** Every split may have a read waiting, and records that wait cost the garbage collector most. */
const MESSAGES_PER_READ = 128;

/**
 * Adds the records of a message, if any. It throws `BadMessage` for a reject and `NotReady` to be called again, in both
 * cases before it has changed anything. `deletions` belong to the partition, and are stored with its position.
 */
export type AddRecords<T> = (records: T[], message: Message, place: TopicPartition, deletions: Deletions) => void;

/**
 * A broker sends whole batches, aborted ones too, and lists where each aborted transaction begins. It lasts until its
 * producer's next abort marker.
 */
export function committedOf(batches: readonly Batch[], abortedTransactions: readonly AbortedTransaction[]): Batch[] {
  let aborted = abortedTransactions;
  return batches.filter((batch) => {
    const covers = (each: AbortedTransaction): boolean =>
      each.producerId === batch.producerId && each.firstOffset < batch.nextOffset;
    if (!(batch.attributes & IS_CONTROL)) return !(batch.attributes & IS_TRANSACTIONAL && aborted.some(covers));
    if (isAbort(messageAt(batch, batch.firstOffset))) aborted = aborted.filter((each) => !covers(each));
    return false;
  });
}

/** The messages from the offset `from` up to `end`, in parts. The last take may be empty. */
export function* takesOf(
  batches: readonly Batch[],
  from: number,
  end: number,
): Generator<{ messages: Message[]; isLast: boolean }> {
  let messages: Message[] = [];
  for (const batch of batches) {
    for (let first = 0, count = countOf(batch); first < count; ) {
      if (messages.length === MESSAGES_PER_READ) {
        yield { messages, isLast: false };
        messages = [];
      }
      const after = Math.min(first + MESSAGES_PER_READ - messages.length, count);
      addWithin(messages, messagesIn(batch, first, after), from, end);
      first = after;
    }
  }
  yield { messages, isLast: true };
}

function addWithin(messages: Message[], more: readonly Message[], from: number, end: number): void {
  for (const message of more) if (message.offset >= from && message.offset < end) messages.push(message);
}

function isAbort(marker: Message | undefined): boolean {
  return marker !== undefined && marker.keyLength >= 4 && marker.chunk.bytes.readInt16BE(marker.keyAt + 2) === ABORT;
}

/** Makes the records of one partition's messages, in their order. */
export class PartitionDecoder<T> {
  constructor(
    private readonly place: TopicPartition,
    private readonly add: AddRecords<T>,
    private readonly deletions: Deletions,
  ) {}

  async decode(messages: readonly Message[], signal: AbortSignal): Promise<Decoded<T>> {
    const [records, offsets, rejects]: [T[], number[], Undecodable[]] = [[], [], []];
    for (let index = 0; index < messages.length; ) {
      const stop = this.decodeFrom(index, messages, records, offsets);
      if (stop === undefined) break;
      index = stop.index;
      if (stop.error instanceof NotReady) await stop.error.prepare(signal);
      else if (stop.error instanceof BadMessage) rejects.push(this.rejectOf(messages[index++]!, stop.error));
      else throw stop.error;
    }
    return { records, rejects, locate: (index) => this.positionOf(offsets[index]!) };
  }

  /** The loop is kept out of the async function, which V8 optimizes less well. */
  private decodeFrom(
    first: number,
    messages: readonly Message[],
    records: T[],
    offsets: number[],
  ): { index: number; error: unknown } | undefined {
    let index = first;
    try {
      for (; index < messages.length; index++) {
        const message = messages[index]!;
        this.add(records, message, this.place, this.deletions);
        while (offsets.length < records.length) offsets.push(message.offset);
      }
    } catch (error) {
      return { index, error };
    }
    return undefined;
  }

  private rejectOf(message: Message, problem: BadMessage): Undecodable {
    const { offset, time } = message;
    const { topic, partition } = this.place;
    const [key, value] = [keyIn(message, decodeBytes), valueIn(message, decodeBytes)];
    const record = { key, value, headers: headersIn(message, 'mend'), topic, partition, offset, time };
    return { message: problem.message, record, position: this.positionOf(offset) };
  }

  private positionOf(offset: number): string {
    return `${this.place.topic}/${this.place.partition}@${offset}`;
  }
}

/** One record for each message. */
export function recordAdder<Value, Key>(
  decodeValue: Decode<Value>,
  decodeKey: Decode<Key>,
): AddRecords<KafkaRecord<Value, Key>> {
  return (records, message, { topic, partition }) => {
    const headers = headersIn(message);
    const key = synchronous(keyIn(message, decodeKey));
    const value = synchronous(valueIn(message, decodeValue));
    records.push({ key, value, headers, topic, partition, offset: message.offset, time: message.time });
  };
}

export function headersIn({ chunk, headersAt }: Message, badNames: 'reject' | 'mend' = 'reject'): KafkaHeader[] {
  const headers: KafkaHeader[] = [];
  if (headersAt < 0) return headers;
  const reader = new VarintReader(chunk.bytes, headersAt, chunk.bytes.length);
  for (let left = reader.int(); left > 0; left--) {
    const nameAt = reader.skip(Math.max(reader.int(), 0));
    let name = chunk.string(nameAt, reader.at);
    if (name === undefined && badNames === 'reject') {
      throw new BadMessage('The name of a header is not UTF-8 text. Mend its producer, or read flow.rejects.');
    }
    name ??= chunk.bytes.toString('utf8', nameAt, reader.at);
    const length = reader.int();
    headers.push([name, length < 0 ? null : chunk.copy(reader.skip(length), reader.at)]);
  }
  return headers;
}
