/**
 * A Schema Registry on loopback, with the routes, answers and error codes of Confluent's API that clients use to read
 * and write messages. avsc judges Avro schemas, and their backward compatibility.
 */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import avro from 'avsc';

type Reference = { name: string; subject: string; version: number };
export type Schema = { schema: string; schemaType?: string; references?: Reference[] };
type Answer = [status: number, body: unknown];

const HOST = '127.0.0.1';
const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';
const refusal = (code: number, message: string): Answer => [
  Number(String(code).slice(0, 3)),
  { error_code: code, message },
];

export class MockRegistry {
  url = '';
  /** The method and path of each. */
  readonly requests: string[] = [];
  /** The header that a request needs, if any. */
  authorization: string | undefined;
  /** The next answers, in place of the true ones. A status of 0 hangs up. */
  failures: Answer[] = [];
  /** Versions that are soft-deleted, as `subject/version`. */
  readonly deleted = new Set<string>();
  /** By id, from 1. */
  readonly schemas: Schema[] = [];
  /** The ids of each one's versions. */
  readonly subjects = new Map<string, number[]>();
  private readonly server = createServer((request, response) => void this.serve(request, response));

  async listen(): Promise<this> {
    await once(this.server.listen(0, HOST), 'listening');
    this.url = `http://${HOST}:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  /** Returns its id. */
  add(subject: string, schema: unknown, more: Omit<Schema, 'schema'> = {}): number {
    return this.store(subject, { schema: JSON.stringify(schema), ...more });
  }

  /** The message that avsc makes. */
  encode(id: number, value: unknown): Buffer {
    return Buffer.concat([frame(id), this.typeOf(this.schemas[id - 1]!).toBuffer(value)]);
  }

  /** What avsc makes of a message. */
  decode(message: Uint8Array): unknown {
    const bytes = Buffer.from(message);
    return this.typeOf(this.schemas[bytes.readInt32BE(1) - 1]!).fromBuffer(bytes.subarray(5));
  }

  private typeOf({ schema, references = [] }: Schema, registry: Record<string, avro.Type> = {}): avro.Type {
    for (const { name, subject, version } of references) {
      if (!(name in registry)) this.typeOf(this.schemas[this.subjects.get(subject)![version - 1]! - 1]!, registry);
    }
    return avro.Type.forSchema(JSON.parse(schema), { registry });
  }

  private idOf({ schema, schemaType = 'AVRO', references = [] }: Schema): number {
    const text = JSON.stringify([JSON.parse(schema), schemaType, references]);
    return (
      1 +
      this.schemas.findIndex(
        (it) => JSON.stringify([JSON.parse(it.schema), it.schemaType ?? 'AVRO', it.references ?? []]) === text,
      )
    );
  }

  private store(subject: string, { schema, schemaType = 'AVRO', references = [] }: Schema): number {
    // The type is left out for Avro, and the references if there are none.
    const own = { schema, ...(schemaType !== 'AVRO' && { schemaType }), ...(references.length > 0 && { references }) };
    const id = this.idOf(own) || this.schemas.push(own);
    this.subjects.set(subject, [...new Set([...(this.subjects.get(subject) ?? []), id])]);
    return id;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.requests.push(`${request.method} ${request.url}`);
    const body = request.method === 'POST' ? ((await json(request)) as Schema) : undefined;
    const [status, answer] = this.failures.shift() ?? this.answer(request, body);
    if (status === 0) response.destroy();
    else response.writeHead(status, { 'content-type': MEDIA_TYPE }).end(JSON.stringify(answer));
  }

  private answer({ url, headers }: IncomingMessage, body: Schema | undefined): Answer {
    if (this.authorization !== undefined && headers.authorization !== this.authorization)
      return refusal(401, 'Unauthorized');
    if (body && !/json/.test(`${headers['content-type']}`)) return refusal(415, 'HTTP 415 Unsupported Media Type');
    const { pathname, searchParams } = new URL(url!, this.url);
    const [root, subject = '', part, wanted] = pathname.slice(1).split('/').map(decodeURIComponent);
    if (root === 'schemas' && subject === 'ids') {
      const schema = this.schemas[Number(part) - 1];
      return schema ? [200, schema] : refusal(40403, `Schema ${part} not found`);
    }
    if (root !== 'subjects') return refusal(404, 'HTTP 404 Not Found');
    if (body && part === 'versions') return this.register(subject, body);
    const ids = this.subjects.get(subject);
    if (ids === undefined) return refusal(40401, `Subject '${subject}' not found.`);
    const version = body ? ids.indexOf(this.idOf(body)) + 1 : wanted === 'latest' ? ids.length : Number(wanted);
    const id = ids[version - 1];
    if (id === undefined || (this.deleted.has(`${subject}/${version}`) && searchParams.get('deleted') !== 'true')) {
      return body ? refusal(40403, 'Schema not found') : refusal(40402, `Version ${wanted} not found.`);
    }
    return [200, { subject, version, id, ...this.schemas[id - 1] }];
  }

  private register(subject: string, schema: Schema): Answer {
    if ((schema.schemaType ?? 'AVRO') === 'AVRO') {
      const latest = this.schemas[(this.subjects.get(subject)?.at(-1) ?? 0) - 1];
      let type: avro.Type | undefined;
      try {
        type = this.typeOf(schema);
        if (latest) type.createResolver(this.typeOf(latest));
      } catch (error) {
        if (type === undefined) return refusal(42201, `Invalid schema: ${(error as Error).message}`);
        return refusal(409, `Schema being registered is incompatible with an earlier schema for subject "${subject}"`);
      }
    }
    return [200, { id: this.store(subject, schema) }];
  }
}

export function frame(id: number): Buffer {
  return Buffer.from([0, id >> 24, id >> 16, id >> 8, id]);
}
