/** How the columns of a row become a message's key or its value. */
import { MillraceError } from '../../../base/errors.js';
import { type ConnectSchema, declaredSchemaOf } from '../../../connectors/kafka/debezium/connect-json.js';
import type { KafkaSchema, SchemaRegistry } from '../../../connectors/kafka/registry/types.js';
import { converting, type Decode, jsonDecoder } from '../../../connectors/kafka/source/decoders.js';
import { decoderOf } from '../../../connectors/kafka/source/value-format.js';
import type { Zone } from '../../../formats/cells/zone.js';
import { NUMERALS as TYPED_NUMERALS } from '../../../formats/json/columns.js';
import { jsonText } from '../../../formats/json/lines.js';
import { checkJsonSize } from '../../../formats/json/text.js';
import type { Column, Row } from '../../types.js';
import { avroRowWriter, avroSchemaOf, typedRowReader } from '../formats/avro.js';
import { envelopeSchemaOf, envelopeWriter } from '../formats/debezium.js';
import { JSON_OPTIONS, jsonRowReader, jsonRowWriter, jsonStyleOf, NUMERALS } from '../formats/json.js';
import { about, type Options } from '../options.js';
import { REGISTRY_OPTIONS, registryOf } from './kafka-registry.js';

export interface MessageFormat {
  /** Gives what `rowReader` takes or, if there are `changes`, an envelope of such rows. */
  decoder(): Decode<unknown>;
  /** Reads those of its columns that are `used`. */
  rowReader(used: readonly Column[], zone: Zone): (decoded: unknown) => Row;
  /** Whether a message that cannot be decoded is skipped. */
  readonly ignoresErrors?: boolean | undefined;
  /** Set if the messages are Debezium's. A key is read by its own schema, and not by that of the envelopes. */
  readonly changes?: { readonly declared: ConnectSchema | undefined; keyDecoder(): Decode<unknown> } | undefined;
  /** Gives text or bytes, or a value of the schema that `registered` gives. */
  encode(row: Row): unknown;
  registered?(): { readonly registry: SchemaRegistry; readonly schema: KafkaSchema };
}

interface FormatType {
  readonly options: readonly string[];
  create(options: Options, prefix: string, columns: readonly Column[]): MessageFormat;
}

const AVRO = 'avro-confluent';
const DEBEZIUM_JSON = 'debezium-json';
const DEBEZIUM_AVRO = 'debezium-avro-confluent';

const named = (format: string, keys: readonly string[]): string[] => keys.map((key) => `${format}.${key}`);

const FORMATS: Readonly<Record<string, FormatType>> = {
  json: { options: JSON_OPTIONS, create: jsonFormat },
  raw: { options: JSON_OPTIONS, create: rawFormat },
  [AVRO]: { options: named(AVRO, REGISTRY_OPTIONS), create: (...given) => avroFormat(AVRO, ...given) },
  [DEBEZIUM_JSON]: {
    options: named(DEBEZIUM_JSON, [
      'schema-include',
      'ignore-parse-errors',
      'timestamp-format.standard',
      'logical-types',
    ]),
    create: debeziumJsonFormat,
  },
  [DEBEZIUM_AVRO]: {
    options: named(DEBEZIUM_AVRO, REGISTRY_OPTIONS),
    create: (...given) => avroFormat(DEBEZIUM_AVRO, ...given),
  },
};

function formatTypeOf(options: Options, prefix: string): FormatType {
  return FORMATS[options.choice(`${prefix}format`, Object.keys(FORMATS))]!;
}

/** `prefix` is `'key.'`, `'value.'` or none. */
export function formatOptionsOf(options: Options, prefix: string): string[] {
  return ['format', ...formatTypeOf(options, prefix).options].map((key) => prefix + key);
}

export function messageFormatOf(options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  options.required(`${prefix}format`);
  return formatTypeOf(options, prefix).create(options, prefix, columns);
}

function usedOf(columns: readonly Column[], used: readonly Column[]): Column[] {
  return columns.filter(({ name }) => used.some((column) => column.name === name));
}

function rawFormat(options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  const [{ name, type }] = columns as [Column];
  if (columns.length !== 1 || (type.kind !== 'STRING' && type.kind !== 'BYTES')) {
    options.refuse(`${prefix}format`, "is 'raw', which needs just one column, of STRING or BYTES.");
  }
  const decode: Decode<unknown> = (chunk, start, end) => {
    const value = type.kind === 'STRING' ? chunk.string(start, end) : chunk.copy(start, end);
    if (value !== undefined) return value;
    throw new MillraceError("The message is not UTF-8. Read it as BYTES, in the format 'raw'.");
  };
  return { decoder: () => decode, rowReader: () => (value) => ({ [name]: value }), encode: (row) => row[name] };
}

function jsonFormat(options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  const style = jsonStyleOf(options, prefix);
  const jsonOf = jsonRowWriter(columns, style.separator);
  return {
    decoder: () => jsonDecoder(NUMERALS, checkJsonSize),
    rowReader: (used, zone) => jsonRowReader(usedOf(columns, used), { ...style, zone }),
    ignoresErrors: style.ignoresErrors,
    encode: (row) => jsonText(jsonOf(row)),
  };
}

function debeziumJsonFormat(options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  const { ignoresErrors, separator } = jsonStyleOf(options, `${prefix}debezium-`);
  // Each message shows whether it has a schema.
  options.flag(`${prefix}${DEBEZIUM_JSON}.schema-include`);
  const pairs = options.text(`${prefix}${DEBEZIUM_JSON}.logical-types`)?.split(';');
  const types = pairs?.map((pair) => pair.split(/:(?!.*:)/).map((part) => part.trim()));
  const envelopeOf = envelopeWriter(jsonRowWriter(columns, separator));
  const decoder = (): Decode<unknown> => jsonDecoder(TYPED_NUMERALS, checkJsonSize);
  const declared = types && about(options.at, () => declaredSchemaOf(Object.fromEntries(types)));
  return {
    decoder,
    rowReader: (used, zone) => typedRowReader(usedOf(columns, used), { ignoresErrors, zone }),
    ignoresErrors,
    changes: { declared, keyDecoder: decoder },
    encode: (row) => jsonText(envelopeOf(row)),
  };
}

function avroFormat(format: string, options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  const own = `${prefix}${format}.`;
  const registry = registryOf(options, own);
  const [given, subject] = [options.text(`${own}schema`), options.text(`${own}subject`)];
  const hasChanges = format === DEBEZIUM_AVRO;
  const derived = (): object => {
    const refuse = (problem: string): never => options.refuse(`${prefix}format`, problem);
    return hasChanges
      ? envelopeSchemaOf(avroSchemaOf(columns, 'record_before', refuse))
      : avroSchemaOf(columns, 'record', refuse);
  };
  const decoder = (): Decode<unknown> =>
    about(options.at, () => decoderOf({ registry, ...(given && { readerSchema: given }) }, TYPED_NUMERALS));
  // This checks the options.
  decoder();
  return {
    decoder,
    rowReader: (used, zone) => typedRowReader(usedOf(columns, used), { zone }),
    changes: hasChanges
      ? { declared: undefined, keyDecoder: () => decoderOf({ registry }, TYPED_NUMERALS) }
      : undefined,
    encode: hasChanges ? envelopeWriter(avroRowWriter(columns)) : avroRowWriter(columns),
    registered: () => ({ registry, schema: { avro: given ?? derived(), ...(subject && { subject }) } }),
  };
}

/** It gives undefined for a message that is to be ignored. */
export function rowDecoderOf(format: MessageFormat, used: readonly Column[], zone: Zone): Decode<Row | undefined> {
  const decode = converting(format.decoder(), format.rowReader(used, zone));
  if (!format.ignoresErrors) return decode;
  return (chunk, start, end) => {
    try {
      return decode(chunk, start, end);
    } catch {
      return undefined;
    }
  };
}
