import { deepStrictEqual, ok } from 'node:assert';
import { Packr } from 'msgpackr';
import type { Bench } from 'tinybench';
import { weighValue } from '../../src/data/codec/weigh.js';
import { Copier } from '../../src/data/rows/copy.js';
import { RowReader } from '../../src/data/rows/row-reader.js';
import { RowWriter } from '../../src/data/rows/row-writer.js';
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
  const writer = new RowWriter();
  const copier = new Copier();
  const encode = (): Int32Array => {
    writer.begin();
    for (const record of records) writer.write(record);
    return writer.words;
  };
  const decode = (reader: RowReader): unknown[] => {
    reader.seek(0, writer.shapes.readers);
    return records.map(() => reader.read());
  };
  const check = (decoded: unknown[]): void => deepStrictEqual(decoded, records);
  const encoded = new RowReader(encode().slice(), decodeValue);
  addChecked(bench, `codec: encode ${name}`, encode, (words) => check(decode(new RowReader(words, decodeValue))));
  addChecked(bench, `codec: decode ${name}`, () => decode(encoded), check);
  addChecked(bench, `codec: copy ${name}`, () => records.map((record) => copier.copy(record)), check);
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
