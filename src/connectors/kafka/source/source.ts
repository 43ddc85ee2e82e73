import { checkChoice, checkFunction, checkOptions } from '../../../base/check.js';
import { MillraceError } from '../../../base/errors.js';
import type { Source } from '../../../contracts/connector.js';
import type { CsvColumns, CsvRow } from '../../../formats/cells/column-types.js';
import { jsonRowBuilder, NUMERALS } from '../../../formats/json/columns.js';
import { textStyleOf } from '../../files/spellings.js';
import type { KafkaColumnsOptions, KafkaRecord, KafkaSourceOptions } from '../types.js';
import { bufferDecoder, converting, type Decode, decodeBytes, decodeKeyText } from './decoders.js';
import { recordAdder } from './messages.js';
import { TOPIC_OPTIONS, topicSource } from './topic-source.js';
import { checkValueOptions, decoderOf, refuseOptions, VALUE_OPTIONS, type ValueOptions } from './value-format.js';

type Options = KafkaSourceOptions<unknown, unknown> & ValueOptions;

const OPTIONS = [...TOPIC_OPTIONS, ...VALUE_OPTIONS, 'readerSchema', 'decode', 'decodeKey', 'keyFormat'];

/** Reads the committed messages of topics, with a split for each partition. */
export function kafkaSource<const Columns extends CsvColumns>(
  options: KafkaColumnsOptions<Columns, Uint8Array> & { keyFormat: 'bytes' },
): Source<KafkaRecord<CsvRow<Columns>, Uint8Array>>;
export function kafkaSource<const Columns extends CsvColumns, Key = string>(
  options: KafkaColumnsOptions<Columns, Key>,
): Source<KafkaRecord<CsvRow<Columns>, Key>>;
export function kafkaSource<Value = unknown>(
  options: KafkaSourceOptions<Value, Uint8Array> & { keyFormat: 'bytes' },
): Source<KafkaRecord<Value, Uint8Array>>;
export function kafkaSource<Value = unknown, Key = string>(
  options: KafkaSourceOptions<Value, Key>,
): Source<KafkaRecord<Value, Key>>;
export function kafkaSource(options: Options): Source<KafkaRecord<unknown, unknown>> {
  checkOptions('kafkaSource', options, OPTIONS);
  checkValueOptions('kafkaSource', options);
  return topicSource(options, recordAdder(valueDecoderOf(options), keyDecoderOf(options)));
}

function valueDecoderOf(options: Options): Decode<unknown> {
  const { decode, columns, keyFormat } = options;
  if (columns !== undefined) {
    return converting(decoderOf(options, NUMERALS), jsonRowBuilder(columns, textStyleOf('kafkaSource', options)));
  }
  if (decode === undefined) return decoderOf(options);
  const unused = ['readerSchema', ...(keyFormat === 'registry' ? [] : ['largeIntegers', 'registry'])];
  refuseOptions(options, unused, 'is for the default decoder, which `decode` replaces');
  return bufferDecoder(checkFunction<typeof decode>('`decode`', decode));
}

function keyDecoderOf(options: Options): Decode<unknown> {
  const { decodeKey, registry } = options;
  if (decodeKey !== undefined) {
    refuseOptions(options, ['keyFormat'], 'cannot go with `decodeKey`');
    return bufferDecoder(checkFunction<typeof decodeKey>('`decodeKey`', decodeKey));
  }
  const format = checkChoice('`keyFormat`', options.keyFormat, ['text', 'bytes', 'registry']);
  if (format !== 'registry') return format === 'text' ? decodeKeyText : decodeBytes;
  if (registry === undefined) throw new MillraceError("`keyFormat` is 'registry', which needs `registry`. Add that.");
  const { readerSchema: _, ...forKeys } = options;
  return decoderOf(forKeys);
}
