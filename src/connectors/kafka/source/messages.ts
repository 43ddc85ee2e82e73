/** Picks the committed messages out of what a broker sent, and makes records of them. */
import type { RecordsBatch, KafkaRecord as WireRecord } from '@platformatic/kafka';
import { synchronous } from '../../../base/callback.js';
import type { Decoded, Undecodable } from '../../../contracts/connector.js';
import { HAS_APPEND_TIME, IS_CONTROL, IS_TRANSACTIONAL } from '../batch-layout.js';
import type { Split } from '../stored/splits.js';
import type { KafkaHeader, KafkaRecord } from '../types.js';
import { offsetAfter } from './batches.js';
import { decodeText, type Part, problemOf } from './decoders.js';
import type { AbortedTransaction } from './fetch-response.js';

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
export function committedIn(
  batches: readonly RecordsBatch[],
  abortedTransactions: readonly AbortedTransaction[],
  from: number,
  end: number,
): { messages: Message[]; next: number } {
  const messages: Message[] = [];
  let aborted = abortedTransactions;
  let next = from;
  for (const batch of batches) {
    const after = offsetAfter(batch);
    const covers = (each: AbortedTransaction): boolean =>
      each.producerId === batch.producerId && each.firstOffset < after;
    if (batch.attributes & IS_CONTROL) {
      if (batch.records[0]?.key?.readInt16BE(2) === ABORT) aborted = aborted.filter((each) => !covers(each));
    } else if (!(batch.attributes & IS_TRANSACTIONAL && aborted.some(covers))) {
      addMessages(messages, batch, from, end);
    }
    next = Math.max(next, after);
  }
  return { messages, next: Math.min(next, end) };
}

function addMessages(messages: Message[], batch: RecordsBatch, from: number, end: number): void {
  const firstOffset = Number(batch.firstOffset);
  for (const wire of batch.records) {
    const offset = firstOffset + wire.offsetDelta;
    if (offset < from || offset >= end) continue;
    messages.push({ offset, time: timeOf(batch, wire), wire });
  }
}

export function timeOf(batch: RecordsBatch, wire: WireRecord): number {
  if (batch.attributes & HAS_APPEND_TIME) return Number(batch.maxTimestamp);
  return Number(batch.firstTimestamp) + Number(wire.timestampDelta);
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
    let part: Part = 'header';
    let headers: KafkaHeader[];
    let key: Key | null;
    let value: Value | null;
    try {
      headers = headersOf(wire, decodeText);
      part = 'key';
      key = wire.key && decoders.key(wire.key);
      part = 'value';
      value = wire.value && decoders.value(wire.value);
    } catch (error) {
      headers = headersOf(wire, String);
      rejects.push({
        message: problemOf(part, error),
        record: { key: copyOf(wire.key), value: copyOf(wire.value), headers, topic, partition, offset, time },
        position: placeOf(offset),
      });
      continue;
    }
    records.push({ key: synchronous(key), value: synchronous(value), headers, topic, partition, offset, time });
  }
  return { records, rejects, locate: (index) => placeOf(records[index]!.offset) };
}

function headersOf({ headers }: WireRecord, decodeName: (bytes: Buffer) => string): KafkaHeader[] {
  return headers.map(([name, value]) => [name === null ? '' : decodeName(name), copyOf(value)]);
}

/** A view would keep the broker's whole response in memory. */
function copyOf(bytes: Buffer | null): Uint8Array | null {
  return bytes && new Uint8Array(bytes);
}
