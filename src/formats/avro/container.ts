/** Avro container files, whole and in memory. */
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import avro from 'avsc';
import { decompress } from 'fzstd';
import { snappyUncompress } from 'hyparquet/src/snappy.js';

const { BlockDecoder, BlockEncoder } = avro.streams;

/** avsc's cursor over a block. Past the end it reads zeros. */
interface Tap {
  readLong(): number;
  isValid(): boolean;
}

/** avsc's array type trusts the count, so one damaged byte would fill the heap. This one stops at the end of the bytes. */
class BoundedArray extends (avro.types.ArrayType as new (schema: unknown, options: unknown) => avro.Type) {
  declare readonly itemsType: { _read(tap: Tap): unknown };

  _read(tap: Tap): unknown[] {
    const items: unknown[] = [];
    for (let count = tap.readLong(); count !== 0 && tap.isValid(); count = tap.readLong()) {
      if (count < 0) tap.readLong(); // the size in bytes
      for (let left = Math.abs(count); left > 0 && tap.isValid(); left--) items.push(this.itemsType._read(tap));
    }
    return items;
  }
}

/** Compiling a type costs far more than reading a small file with it. Writers have few schemas between them. */
const MAX_CACHED_TYPES = 16;
const types = new Map<string, avro.Type>();

function typeOf(schema: unknown): avro.Type {
  const text = JSON.stringify(schema);
  if (types.size === MAX_CACHED_TYPES) types.clear();
  if (!types.has(text)) types.set(text, avro.Type.forSchema(schema as avro.Schema, { typeHook }));
  return types.get(text)!;
}

function typeHook(schema: unknown, options: unknown): avro.Type | undefined {
  return (schema as { type?: unknown }).type === 'array' ? new BoundedArray(schema, options) : undefined;
}

/** The map after a file's first four bytes, as the array of pairs that has the same bytes. */
const METADATA = {
  type: 'array',
  items: { type: 'record', name: 'pair', fields: ['key', 'value'].map((name) => ({ name, type: 'bytes' })) },
};

/** The window of zstd's highest level. A block of a manifest is far smaller. */
const MAX_ZSTD_BYTES = 2 ** 27;

/** The window or the size that a zstd frame's header states, which fzstd allocates unseen. */
function statedBytesOf(frame: Buffer): number {
  const flags = frame.readUInt8(4);
  const hasWindow = (flags & 32) === 0;
  const sizeAt = (hasWindow ? 6 : 5) + [0, 1, 2, 4][flags & 3]!;
  // Its field has up to two bytes, or four, or eight for 4 GiB and more.
  const sizeBytes = flags < 128 ? 0 : flags < 192 ? frame.readUInt32LE(sizeAt) : Infinity;
  return Math.max(sizeBytes, hasWindow ? 2 ** (10 + (frame.readUInt8(5) >> 3)) : 0);
}

function fromZstd(block: Buffer): Buffer {
  if (statedBytesOf(block) > MAX_ZSTD_BYTES) throw new Error('a block is too large');
  return Buffer.from(decompress(block));
}

/** Snappy's longest copy gives 64 bytes for 3. */
const MAX_SNAPPY_RATIO = 22;

/** A block is raw Snappy, which begins with its uncompressed size, and then the CRC-32 of the uncompressed bytes. */
function fromSnappy(block: Buffer): Buffer {
  let sizeBytes = 0;
  for (let at = 0, byte = 0x80; byte >= 0x80; at++) {
    byte = block.readUInt8(at);
    sizeBytes += (byte & 0x7f) * 2 ** (7 * at);
  }
  if (!(sizeBytes <= MAX_SNAPPY_RATIO * block.length)) throw new Error('a block is too large');
  const bytes = Buffer.alloc(sizeBytes);
  snappyUncompress(block.subarray(0, -4), bytes);
  if (crc32(bytes) !== block.readUInt32BE(block.length - 4)) throw new Error('a block fails its checksum');
  return bytes;
}

function codecOf(expand: (block: Buffer) => Buffer): avro.Codec {
  return (block, done) => {
    try {
      done(null, expand(block));
    } catch (error) {
      done(error);
    }
  };
}

const codecs: Record<string, avro.Codec> = {
  ...BlockDecoder.defaultCodecs(),
  zstandard: codecOf(fromZstd),
  snappy: codecOf(fromSnappy),
};

/** The codecs that the format has besides. A file with one of them is sound, but cannot be read. */
const OTHER_CODECS = ['bzip2', 'xz'];

export class UnsupportedCodec extends Error {}

/** The file's own schema may be another writer's, but its records must fit `schema`. */
export async function decodeAvro<T>(schema: object, bytes: Uint8Array): Promise<T[]> {
  const file = Buffer.from(bytes);
  const { value: metadata, offset } = typeOf(METADATA).decode(file, 4);
  if (offset < 0) throw new Error('it is cut short');
  const codec = String((metadata as Record<string, Buffer>[]).find(({ key }) => `${key}` === 'avro.codec')?.value);
  if (OTHER_CODECS.includes(codec)) throw new UnsupportedCodec(`it is compressed with ${codec}`);
  let marker: Buffer | undefined;
  const decoder = new BlockDecoder({ codecs, parseHook: typeOf }).on('metadata', (_type, _codec, header) => {
    marker = header.sync;
  });
  const records = await decoder.end(file).toArray();
  if (records.length > 0 && !typeOf(schema).isValid(records[0])) throw new Error('its records lack a field');
  // The decoder takes a file that stops short for one with fewer records.
  if (marker?.equals(file.subarray(-marker.length))) return records;
  throw new Error('it is cut short');
}

export function encodeAvro(schema: object, records: readonly object[]): Promise<Buffer> {
  const encoder = new BlockEncoder(schema as avro.Schema, { codec: 'deflate', writeHeader: 'always' });
  const bytes = buffer(encoder);
  for (const record of records) encoder.write(record);
  encoder.end();
  return bytes;
}
