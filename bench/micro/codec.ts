import { deepStrictEqual, ok } from 'node:assert';
import { Packr } from 'msgpackr';
import type { Bench } from 'tinybench';
import { RecordDecoder, RecordEncoder } from '../../src/data/codec/records.js';
import { weighValue } from '../../src/data/codec/weigh.js';
import { decodeValue, encodeValue } from '../../src/data/stored/value.js';
import { addChecked, BATCH_RECORDS, batchOf, bid } from './task.js';

function event(index: number): object {
  if (index % 3 === 0) return { type: 'click', page: index, referrer: index % 2 === 0 ? null : 'search' };
  if (index % 3 === 1) return { type: 'order', total: index / 4, paid: true };
  return { type: 'signup', user: { id: index, city: '東京' } };
}

export function addCodecTasks(bench: Bench): void {
  const batches: Record<string, unknown[]> = {
    bids: batchOf(bid),
    numbers: batchOf((index) => index / 2),
    'mixed shapes': batchOf(event),
    'long strings': batchOf((index) => ({ id: `3f2b8c1e-5d4a-4b6f-9c7e-${100_000_000_000 + index}`, index })),
    arrays: batchOf((index) => ({ index, tags: ['red', 'large'] })),
  };
  for (const [name, records] of Object.entries(batches)) {
    addRecordTasks(bench, name, records);
    addMsgpackrTasks(bench, name, records);
  }
  addValueTasks(bench, batchOf(bid));
}

function addRecordTasks(bench: Bench, name: string, records: unknown[]): void {
  const encoder = new RecordEncoder();
  const decoder = new RecordDecoder();
  const encode = (): Uint8Array => encoder.encode(records, BATCH_RECORDS);
  const decode = (bytes: Buffer): unknown[] => decoder.decode(bytes, BATCH_RECORDS);
  const check = (decoded: unknown[]): void => deepStrictEqual(decoded, records);
  // Only the first batch describes its shapes.
  check(decode(Buffer.from(encode())));
  const encoded = Buffer.from(encode());
  addChecked(bench, `codec: encode ${name}`, encode, (bytes) => check(decode(Buffer.from(bytes))));
  addChecked(bench, `codec: decode ${name}`, () => decode(encoded), check);
}

function addMsgpackrTasks(bench: Bench, name: string, records: unknown[]): void {
  const packr = new Packr({ moreTypes: true, copyBuffers: true, useToJSON: false });
  const encode = (): Buffer => packr.pack(records);
  const check = (decoded: unknown): void => deepStrictEqual(decoded, records);
  const encoded = Buffer.from(encode());
  addChecked(bench, `codec: encode ${name} (msgpackr)`, encode, (bytes) => check(packr.unpack(bytes)));
  addChecked(bench, `codec: decode ${name} (msgpackr)`, () => packr.unpack(encoded), check);
}

function addValueTasks(bench: Bench, values: unknown[]): void {
  const encoded = values.map((value) => Buffer.from(encodeValue(value)));
  const encodedBytes = encoded.reduce((sum, bytes) => sum + bytes.length, 0);
  const encodeAll = (): number => values.reduce<number>((sum, value) => sum + encodeValue(value).length, 0);
  const decodeAll = (): unknown[] => encoded.map(decodeValue);
  const weighAll = (): number => values.reduce<number>((sum, value) => sum + weighValue(value), 0);
  addChecked(bench, 'codec: encodeValue bids', encodeAll, (sizeBytes) => deepStrictEqual(sizeBytes, encodedBytes));
  addChecked(bench, 'codec: decodeValue bids', decodeAll, (decoded) => deepStrictEqual(decoded, values));
  addChecked(bench, 'codec: weighValue bids', weighAll, (sizeBytes) => ok(sizeBytes > 64 * BATCH_RECORDS));
}
