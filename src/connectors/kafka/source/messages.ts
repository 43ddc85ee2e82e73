/** Picks the committed messages out of what a broker sent, and makes records of them. */
import { isUtf8 } from 'node:buffer';
import type { RecordsBatch, KafkaRecord as WireRecord } from '@platformatic/kafka';
import { synchronous } from '../../../core/callback.js';
import type { Decoded, Undecodable } from '../../../core/connector.js';
import { MillraceError } from '../../../core/errors.js';
import type { KafkaHeader, KafkaRecord } from '../types.js';
import type { Fetched } from './fetcher.js';
import type { Split } from './splits.js';

const HAS_APPEND_TIME = 1 << 3;
const IS_TRANSACTIONAL = 1 << 4;
const IS_CONTROL = 1 << 5;
const ABORT = 0;

export interface Message {
  readonly offset: number;
  readonly time: number;
  readonly wire: WireRecord;
}

export interface Decoders<Value, Key> {
  value(bytes: Buffer): Value;
  key(bytes: Buffer): Key;
}

/**
 * Those from `from` up to `end`, and the offset to fetch next. A broker sends whole batches, aborted ones too, and
 * lists where each aborted transaction begins. It lasts until its producer's next abort marker.
 */
export function committedIn(fetched: Fetched, from: number, end: number): { messages: Message[]; next: number } {
  const messages: Message[] = [];
  let aborted = fetched.abortedTransactions ?? [];
  let next = from;
  for (const batch of fetched.records ?? []) {
    if (batch.magic !== 2) {
      throw new MillraceError(
        'The topic has messages in a format from before Kafka 0.11. Start after them with `from`.',
      );
    }
    const last = batch.firstOffset + BigInt(batch.lastOffsetDelta);
    const covers = (each: (typeof aborted)[number]): boolean =>
      each.producerId === batch.producerId && each.firstOffset <= last;
    if (batch.attributes & IS_CONTROL) {
      if (batch.records[0]?.key?.readInt16BE(2) === ABORT) aborted = aborted.filter((each) => !covers(each));
    } else if (!(batch.attributes & IS_TRANSACTIONAL && aborted.some(covers))) {
      addMessages(messages, batch, from, end);
    }
    next = Math.max(next, Number(last) + 1);
  }
  return { messages, next: Math.min(next, end) };
}

function addMessages(messages: Message[], batch: RecordsBatch, from: number, end: number): void {
  const firstOffset = Number(batch.firstOffset);
  const firstTime = Number(batch.firstTimestamp);
  const appendTime = batch.attributes & HAS_APPEND_TIME ? Number(batch.maxTimestamp) : undefined;
  for (const wire of batch.records) {
    const offset = firstOffset + wire.offsetDelta;
    if (offset < from || offset >= end) continue;
    messages.push({ offset, time: appendTime ?? firstTime + Number(wire.timestampDelta), wire });
  }
}

export function decodeAll<Value, Key>(
  messages: readonly Message[],
  { topic, partition }: Split,
  decoders: Decoders<Value, Key>,
): Decoded<KafkaRecord<Value, Key>> {
  const records: KafkaRecord<Value, Key>[] = [];
  const rejects: Undecodable[] = [];
  const placeOf = (offset: number): string => `${topic}/${partition}@${offset}`;
  for (const { offset, time, wire } of messages) {
    const headers = wire.headers.map(([name, value]): KafkaHeader => [name?.toString() ?? '', copyOf(value)]);
    let part = 'key';
    let key: Key | null;
    let value: Value | null;
    try {
      key = wire.key && decoders.key(wire.key);
      part = 'value';
      value = wire.value && decoders.value(wire.value);
    } catch (error) {
      const option = part === 'key' ? 'decodeKey' : 'decode';
      const problem = error instanceof Error ? error.message : String(error);
      rejects.push({
        message: `Cannot decode the message's ${part} (${problem}). Check \`${option}\`, or read flow.rejects.`,
        record: { key: copyOf(wire.key), value: copyOf(wire.value), headers, topic, partition, offset, time },
        position: placeOf(offset),
      });
      continue;
    }
    records.push({ key: synchronous(key), value: synchronous(value), headers, topic, partition, offset, time });
  }
  return { records, rejects, locate: (index) => placeOf(records[index]!.offset) };
}

export function decodeText(bytes: Buffer): string {
  const text = bytes.toString();
  if (text.includes('\uFFFD') && !isUtf8(bytes)) throw new Error('it is not UTF-8 text');
  return text;
}

export function decodeJson(bytes: Buffer): unknown {
  return JSON.parse(decodeText(bytes));
}

/** A view would keep the broker's whole response in memory. */
function copyOf(bytes: Buffer | null): Uint8Array | null {
  return bytes && new Uint8Array(bytes);
}
