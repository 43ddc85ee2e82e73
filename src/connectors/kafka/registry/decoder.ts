/** Decodes keys and values by the schemas whose ids they start with. A schema is fetched when it is first met. */
import { setTimeout as sleep } from 'node:timers/promises';
import { MillraceError } from '../../../base/errors.js';
import { datumReader } from '../../../formats/avro/datum-reader.js';
import { type AvroType, parseAvroSchema } from '../../../formats/avro/schema.js';
import { Chunk } from '../../../formats/chunk.js';
import type { LongNumbers } from '../../../formats/json/text.js';
import { putVarint, varintSize } from '../../../formats/varint.js';
import { BadMessage, type Decode, jsonDecoder, NotReady } from '../source/decoders.js';
import { type RegistryClient, type SchemaText, schemaJsonOf } from './client.js';
import { FRAME_BYTES, isFramed, schemaIdAt } from './framing.js';

interface Entry {
  readonly decode: Decode<unknown>;
  readonly sizeBytes: number;
  /** An id that the registry lacked is asked for again after a while. A schema never changes. */
  readonly expiresAt?: number;
}

const MAX_CACHED_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 4096;
const UNKNOWN_FOR_MS = 60_000;
/** One server of a registry may learn of a schema a moment after another has given out its id. */
const UNKNOWN_WAITS_MS = [100, 400, 1500];

export function registryDecoder(client: RegistryClient, longNumbers: LongNumbers, reader?: AvroType): Decode<unknown> {
  const schemas = new Schemas(client, longNumbers, reader);
  return (chunk, start, end) => {
    if (!isFramed(chunk.bytes, start, end)) {
      throw new BadMessage(
        "The message does not start with a zero byte and a schema's id, so it was not written for a Schema Registry. Check its producer and the format that it is read in, or read flow.rejects.",
      );
    }
    return schemas.decoderOf(schemaIdAt(chunk.bytes, start))(chunk, start + FRAME_BYTES, end);
  };
}

class Schemas {
  /** The oldest is first. */
  private readonly entries = new Map<number, Entry>();
  /** A worker's partitions share a request. */
  private readonly loading = new Map<number, { readonly signal: AbortSignal; readonly done: Promise<void> }>();
  private sizeBytes = 0;

  constructor(
    private readonly client: RegistryClient,
    private readonly longNumbers: LongNumbers,
    private readonly reader: AvroType | undefined,
  ) {}

  decoderOf(id: number): Decode<unknown> {
    const entry = this.entries.get(id);
    if (entry !== undefined && (entry.expiresAt === undefined || performance.now() < entry.expiresAt))
      return entry.decode;
    throw new NotReady((signal) => {
      if (this.loading.get(id)?.signal !== signal) {
        this.loading.set(id, { signal, done: this.load(id, signal).finally(() => this.loading.delete(id)) });
      }
      return this.loading.get(id)!.done;
    });
  }

  private async load(id: number, signal: AbortSignal): Promise<void> {
    const schema = await this.fetch(id, signal);
    if (schema === undefined) {
      const decode = refusing(
        id,
        `which ${this.client.name} does not have. Check that its producer uses that registry`,
      );
      return this.keep(id, { decode, sizeBytes: ENTRY_BYTES, expiresAt: performance.now() + UNKNOWN_FOR_MS });
    }
    const { schemaType = 'AVRO' } = schema;
    const referenced = schemaType === 'AVRO' ? await this.client.referencedBy(schema, signal) : [];
    const texts = [schema, ...referenced].map((each) => each.schema);
    const sizeBytes = texts.reduce((sum, text) => sum + text.length, ENTRY_BYTES);
    this.keep(id, { decode: this.compile(id, schemaType, texts), sizeBytes });
  }

  /** Each id is waited for once. One that has an entry was unknown a minute ago, so no server lags behind it. */
  private async fetch(id: number, signal: AbortSignal): Promise<SchemaText | undefined> {
    for (const waitMs of this.entries.has(id) ? [] : UNKNOWN_WAITS_MS) {
      const schema = await this.client.byId(id, signal);
      if (schema !== undefined) return schema;
      // Only an abort rejects, and the next request throws its reason.
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
    return this.client.byId(id, signal);
  }

  private compile(id: number, schemaType: string, texts: readonly string[]): Decode<unknown> {
    if (schemaType === 'JSON') {
      if (this.reader === undefined) return jsonDecoder(this.longNumbers);
      return refusing(id, 'which is a JSON Schema, and is to be read with an Avro schema. Remove that');
    }
    if (schemaType !== 'AVRO') {
      return refusing(
        id,
        `which is of the type ${schemaType}. Only Avro and JSON Schema are supported. Give \`decode\``,
      );
    }
    try {
      const [own, ...referenced] = texts.map(schemaJsonOf);
      const writer = parseAvroSchema(own, referenced);
      const read = datumReader(writer, this.reader ?? writer, this.longNumbers);
      return explaining(id, writer.kind === 'bytes' ? withLength(read) : read);
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
      return refusing(id, `which cannot be used. ${error.problem.replace(/\.$/, '')}`);
    }
  }

  private keep(id: number, entry: Entry): void {
    this.sizeBytes += entry.sizeBytes - (this.entries.get(id)?.sizeBytes ?? 0);
    this.entries.delete(id);
    for (const [oldest, { sizeBytes }] of this.entries) {
      if (this.sizeBytes <= MAX_CACHED_BYTES) break;
      this.entries.delete(oldest);
      this.sizeBytes -= sizeBytes;
    }
    this.entries.set(id, entry);
  }
}

/** Confluent's serializers leave out the length of a value whose whole schema is `bytes`, be it a decimal. */
function withLength(read: Decode<unknown>): Decode<unknown> {
  return (chunk, start, end) => {
    const bytes = Buffer.allocUnsafe(varintSize(end - start) + end - start);
    chunk.bytes.copy(bytes, putVarint(bytes, 0, end - start), start, end);
    return read(new Chunk(bytes), 0, bytes.length);
  };
}

function refusing(id: number, problem: string): Decode<never> {
  return () => {
    throw new BadMessage(`The message has the schema ${id}, ${problem}, or read flow.rejects.`);
  };
}

function explaining(id: number, read: Decode<unknown>): Decode<unknown> {
  return (chunk, start, end) => {
    try {
      return read(chunk, start, end);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw new BadMessage(
        `The message is not valid Avro of the schema ${id} (${error.message}). Check that its producer uses this registry, or read flow.rejects.`,
      );
    }
  };
}
