/** Writes JSON that a JSON Schema allows. A registry checks no message, so the writer has to. */
import type { Ajv, AnySchema, ValidateFunction } from 'ajv';
import { MillraceError } from '../../../base/errors.js';
import { importPeer } from '../../peer.js';
import { jsonValueAdder } from '../sink/message.js';
import type { AddBytes } from '../stored/log.js';
import { type Referenced, schemaJsonOf } from './client.js';

/** Schemas in a registry have keywords of their own, and `format` is only an annotation. */
const SETTINGS = { strict: false, validateSchema: false, validateFormats: false, logger: false } as const;

export async function jsonSchemaWriter(text: string, referenced: readonly Referenced[]): Promise<AddBytes> {
  const schema = schemaJsonOf(text) as AnySchema;
  const ajv = await importPeer('A JSON Schema', 'ajv@8', () => validatorFor(String(Object(schema).$schema)));
  let validate: ValidateFunction;
  try {
    for (const { name, schema: other } of referenced) ajv.addSchema(schemaJsonOf(other) as AnySchema, name);
    // With $async, the result would be a promise, which passes for a yes.
    validate = ajv.compile(typeof schema === 'object' ? { ...schema, $async: false } : schema);
  } catch (error) {
    throw new MillraceError(
      `Cannot use the JSON Schema (${(error as Error).message}). Mend it or its \`references\`. Drafts 6, 7, 2019-09 and 2020-12 are supported.`,
    );
  }
  const addJson = jsonValueAdder();
  return (out, value) => {
    const start = out.length;
    addJson(out, value);
    // What counts is the JSON, in which a bigint is a number and a Date is text.
    if (validate(JSON.parse(out.bytes.toString('utf8', start, out.length)))) return;
    const { instancePath, message, params } = validate.errors![0]!;
    const subject = instancePath === '' ? 'The value' : `The field ${instancePath}`;
    const extra = params.additionalProperty === undefined ? '' : `, and has ${params.additionalProperty}`;
    throw new MillraceError(`${subject} ${message}${extra}. Make the record fit the JSON Schema, or change that.`);
  };
}

async function validatorFor(draft: string): Promise<Ajv> {
  if (draft.includes('2020-12')) return new (await import('ajv/dist/2020.js')).Ajv2020(SETTINGS);
  if (draft.includes('2019-09')) return new (await import('ajv/dist/2019.js')).Ajv2019(SETTINGS);
  return new (await import('ajv')).Ajv(SETTINGS);
}
