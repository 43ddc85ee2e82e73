/** The options that say how a source reads values, which `kafkaSource` and `debeziumSource` share. */

import type { OutageOptions } from '../../../base/async/outage-retry.js';
import { checkChoice } from '../../../base/check.js';
import { MillraceError } from '../../../base/errors.js';
import { parseAvroSchema } from '../../../formats/avro/schema.js';
import { type CsvColumns, checkColumns } from '../../../formats/cells/column-types.js';
import { type LargeIntegers, type LongNumbers, largeIntegersAs } from '../../../formats/json/text.js';
import { SPELLING_OPTIONS, type SpellingOptions } from '../../files/spellings.js';
import { RegistryClient, schemaJsonOf } from '../registry/client.js';
import { registryDecoder } from '../registry/decoder.js';
import type { SchemaRegistry } from '../registry/types.js';
import { type Decode, jsonDecoder } from './decoders.js';

export interface ValueOptions extends SpellingOptions, OutageOptions {
  columns?: CsvColumns;
  largeIntegers?: LargeIntegers;
  registry?: SchemaRegistry;
  readerSchema?: object | string;
}

export const VALUE_OPTIONS: readonly string[] = ['columns', 'largeIntegers', 'registry', ...SPELLING_OPTIONS];

export function checkValueOptions(source: string, options: ValueOptions): void {
  if (options.columns === undefined) refuseOptions(options, SPELLING_OPTIONS, 'needs `columns`');
  else refuseOptions(options, ['decode', 'largeIntegers'], 'cannot go with `columns`');
  if (options.columns !== undefined) checkColumns(source, options.columns);
  if (options.registry === undefined) refuseOptions(options, ['readerSchema'], 'needs `registry`');
  checkChoice('`largeIntegers`', options.largeIntegers, ['bigint', 'string', 'number']);
}

export function refuseOptions(options: object, names: readonly string[], problem: string): void {
  const name = names.find((each) => options[each as keyof object] !== undefined);
  if (name !== undefined) throw new MillraceError(`\`${name}\` ${problem}. Remove it.`);
}

/** Reads through the registry if there is one, and otherwise JSON. */
export function decoderOf(
  options: ValueOptions,
  longNumbers: LongNumbers = largeIntegersAs(options.largeIntegers),
): Decode<unknown> {
  const { registry, readerSchema } = options;
  if (registry === undefined) return jsonDecoder(longNumbers);
  const reader = readerSchema === undefined ? undefined : parseAvroSchema(schemaJsonOf(readerSchema));
  return registryDecoder(new RegistryClient(registry, options), longNumbers, reader);
}
