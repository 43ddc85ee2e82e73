/** Writes keys and values with a schema that a registry has. */
import { checkChoice, checkCount, checkOptions } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import { datumWriter } from '../../../formats/avro/datum-writer.js';
import { parseAvroSchema } from '../../../formats/avro/schema.js';
import { checkName } from '../settings.js';
import type { AddBytes } from '../stored/log.js';
import { type Referenced, type Registered, type RegistryClient, type SchemaText, schemaJsonOf } from './client.js';
import { frameOf } from './framing.js';
import { jsonSchemaWriter } from './json-schema.js';
import type { KafkaSchema } from './types.js';

/** Checks the option at once. The result asks the registry, and registers the schema if it has to. */
export function registryEncoder(
  client: RegistryClient,
  option: string,
  options: KafkaSchema,
  defaultSubject: string,
): (signal: AbortSignal) => Promise<AddBytes> {
  const given = schemaTextOf(option, options);
  const subject = options.subject === undefined ? defaultSubject : checkName(`\`${option}.subject\``, options.subject);
  const mayRegister = checkChoice(`\`${option}.register\``, options.register, [true, false]);

  const idOf = async (schema: SchemaText, signal: AbortSignal): Promise<number> => {
    // To look first needs no right to write.
    let id = await client.idOf(subject, schema, signal);
    if (mayRegister) id ??= await client.register(subject, schema, signal);
    if (Number.isInteger(id)) return id!;
    throw new MillraceError(
      `The subject ${subject} of ${client.name} does not have the sink's \`${option}\`. Register it there${mayRegister ? '' : ', or remove `register: false`'}.`,
    );
  };

  const latest = async (signal: AbortSignal): Promise<Registered> => {
    const found = await client.latest(subject, signal);
    if (found !== undefined) return found;
    throw new MillraceError(
      `The subject ${subject} of ${client.name} has no schema. Register one, or give the sink \`${option}\`: { avro } or { json }.`,
    );
  };

  return async (signal) => {
    const schema = given ?? (await latest(signal));
    // A schema that cannot be written with is not registered.
    const write = await writerOf(schema, await client.referencedBy(schema, signal));
    const frame = frameOf(given ? await idOf(given, signal) : (schema as Registered).id);
    return (out, value) => {
      out.addBytes(frame);
      write(out, value);
    };
  };
}

async function writerOf(
  { schema, schemaType = 'AVRO' }: SchemaText,
  referenced: readonly Referenced[],
): Promise<AddBytes> {
  if (schemaType === 'JSON') return jsonSchemaWriter(schema, referenced);
  if (schemaType !== 'AVRO') {
    throw new MillraceError(`The schema is of the type ${schemaType}. Only Avro and JSON Schema are supported.`);
  }
  const type = parseAvroSchema(
    schemaJsonOf(schema),
    referenced.map((each) => schemaJsonOf(each.schema)),
  );
  const write = datumWriter(type);
  if (type.kind !== 'bytes') return write;
  // Confluent's serializers leave out the length of a value whose whole schema is `bytes`, be it a decimal.
  return (out, value) => {
    const stored = type.logical === undefined ? value : type.logical.write(value);
    return stored instanceof Uint8Array ? out.addBytes(stored) : write(out, value);
  };
}

function schemaTextOf(option: string, options: KafkaSchema): SchemaText | undefined {
  checkOptions(`\`${option}\``, options, ['avro', 'json', 'subject', 'references', 'register']);
  const { avro, json, references = [], register } = options;
  if (avro !== undefined && json !== undefined)
    throw new MillraceError(`\`${option}\` has \`avro\` and \`json\`. Remove one.`);
  if (!Array.isArray(references))
    throw new MillraceError(`\`${option}.references\` is ${show(references)}. Give it a list.`);
  const given = avro ?? json;
  if (given === undefined) {
    if (references.length === 0 && register === undefined) return undefined;
    throw new MillraceError(`\`references\` and \`register\` need \`avro\` or \`json\` in \`${option}\`. Add one.`);
  }
  for (const reference of references) {
    checkOptions('a reference', reference, ['name', 'subject', 'version']);
    for (const part of ['name', 'subject'] as const) checkName(`A reference's \`${part}\``, reference[part]);
    checkCount("A reference's `version`", reference.version);
  }
  const parsed = schemaJsonOf(given);
  if (avro !== undefined && references.length === 0) parseAvroSchema(parsed);
  return {
    // Text goes as it is, since parsing rounds a default or a limit such as 2^63 - 1.
    schema: typeof given === 'string' && parsed !== given ? given : JSON.stringify(parsed),
    ...(json !== undefined && { schemaType: 'JSON' }),
    ...(references.length > 0 && { references }),
  };
}
