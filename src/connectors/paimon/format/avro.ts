/** Avro container files, whole and in memory. */
import { buffer } from 'node:stream/consumers';
import avro from 'avsc';
import { decompress } from 'fzstd';

const { BlockDecoder, BlockEncoder } = avro.streams;

/** Compiling a type costs far more than reading a small file with it. Writers have few schemas between them. */
const MAX_CACHED_TYPES = 16;
const types = new Map<string, avro.Type>();

function typeOf(schema: unknown): avro.Type {
  const text = JSON.stringify(schema);
  if (types.size === MAX_CACHED_TYPES) types.clear();
  if (!types.has(text)) types.set(text, avro.Type.forSchema(schema as avro.Schema));
  return types.get(text)!;
}

const codecs: Record<string, avro.Codec> = {
  ...BlockDecoder.defaultCodecs(),
  zstandard(block, done) {
    try {
      done(null, Buffer.from(decompress(block)));
    } catch (error) {
      done(error);
    }
  },
};

export async function decodeAvro<T>(bytes: Uint8Array): Promise<T[]> {
  const file = Buffer.from(bytes);
  let marker: Buffer | undefined;
  const decoder = new BlockDecoder({ codecs, parseHook: typeOf }).on('metadata', (_type, _codec, header) => {
    marker = header.sync;
  });
  const records = await decoder.end(file).toArray();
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
