/** The part of a Schema Registry's API that sources and sinks use. */

import type { OutageOptions } from '../../../base/async/outage-retry.js';
import { MillraceError, show } from '../../../base/errors.js';
import { RegistryHttp } from './http.js';
import type { KafkaSchema, SchemaRegistry } from './types.js';

/** As the API has it. */
export interface SchemaText {
  readonly schema: string;
  /** `AVRO`, `JSON` or `PROTOBUF`. The default is the first. */
  readonly schemaType?: string;
  readonly references?: KafkaSchema['references'];
}

export interface Registered extends SchemaText {
  readonly id: number;
}

export interface Referenced {
  readonly name: string;
  readonly schema: string;
}

const MAX_REFERENCED_BYTES = 16 * 1024 * 1024;
const MAX_REFERENCES = 1000;

export class RegistryClient {
  readonly name: string;
  readonly #http: RegistryHttp;

  constructor(options: SchemaRegistry, connector: OutageOptions) {
    this.#http = new RegistryHttp(options, connector);
    this.name = this.#http.service.name;
  }

  async byId(id: number, signal: AbortSignal): Promise<SchemaText | undefined> {
    return this.#checked(await this.#http.ask<SchemaText>(`fetch the schema ${id}`, signal, `/schemas/ids/${id}`));
  }

  async latest(subject: string, signal: AbortSignal): Promise<Registered | undefined> {
    const path = `${pathOf(subject)}/versions/latest`;
    return this.#checked(await this.#http.ask<Registered>(`fetch the latest schema of ${subject}`, signal, path));
  }

  /** Undefined if the subject does not have it. */
  async idOf(subject: string, schema: SchemaText, signal: AbortSignal): Promise<number | undefined> {
    return (await this.#http.ask<Registered>(`look up a schema of ${subject}`, signal, pathOf(subject), schema))?.id;
  }

  /** To register a schema again changes nothing, and gives the same id. */
  async register(subject: string, schema: SchemaText, signal: AbortSignal): Promise<number | undefined> {
    const path = `${pathOf(subject)}/versions`;
    return (await this.#http.ask<Registered>(`register a schema of ${subject}`, signal, path, schema))?.id;
  }

  /** All that a schema refers to, each after those that it refers to itself. */
  async referencedBy(root: SchemaText, signal: AbortSignal): Promise<Referenced[]> {
    const found: Referenced[] = [];
    const seen = new Set<string>();
    let sizeBytes = 0;
    const visit = async ({ references }: SchemaText): Promise<void> => {
      for (const { name, subject, version } of references ?? []) {
        if (seen.has(name)) continue;
        seen.add(name);
        // Old messages may need a version that has been soft-deleted since.
        const path = `${pathOf(subject)}/versions/${Number(version)}?deleted=true`;
        const what = `version ${version} of ${subject}`;
        const schema = this.#checked(await this.#http.ask<SchemaText>(`fetch ${what}`, signal, path));
        if (schema === undefined) {
          throw new MillraceError(
            `A schema refers to ${show(name)} as ${what}, which ${this.name} does not have. Register that, or mend the reference.`,
          );
        }
        sizeBytes += schema.schema.length;
        if (seen.size > MAX_REFERENCES || sizeBytes > MAX_REFERENCED_BYTES) {
          throw new MillraceError(`A schema refers to more than ${MAX_REFERENCES} others, or 16 MiB. Make it smaller.`);
        }
        await visit(schema);
        found.push({ name, schema: schema.schema });
      }
    };
    await visit(root);
    return found;
  }

  #checked<Answer extends SchemaText>(answer: Answer | undefined): Answer | undefined {
    if (answer === undefined || (typeof answer.schema === 'string' && Array.isArray(answer.references ?? [])))
      return answer;
    throw new MillraceError(`What ${this.name} answered is no schema. Check \`registry.url\`.`);
  }
}

function pathOf(subject: string): string {
  return `/subjects/${encodeURIComponent(subject)}`;
}

/** A primitive type of Avro may be given by its bare name. */
export function schemaJsonOf(schema: object | string): unknown {
  if (typeof schema !== 'string' || /^(?!true$|false$)[A-Za-z_][\w.]*$/.test(schema)) return schema;
  try {
    return JSON.parse(schema);
  } catch (error) {
    throw new MillraceError(`The schema is not JSON (${(error as Error).message}). Give its text, not its path.`);
  }
}
