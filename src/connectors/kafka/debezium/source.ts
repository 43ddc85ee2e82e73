import { checkChoice, checkOptions } from '../../../base/check.js';
import type { Source } from '../../../contracts/connector.js';
import { baseOf, type CsvColumns, type CsvRow } from '../../../formats/cells/column-types.js';
import { jsonRowBuilder, NUMERALS, Numeral } from '../../../formats/json/columns.js';
import { type LongNumbers, largeIntegersAs, parseJson } from '../../../formats/json/text.js';
import { textStyleOf } from '../../files/spellings.js';
import { TOPIC_OPTIONS, topicSource } from '../source/topic-source.js';
import { checkValueOptions, decoderOf, VALUE_OPTIONS, type ValueOptions } from '../source/value-format.js';
import { type ChangeFormat, changeAdder, keyDecoderOf } from './changes.js';
import { declaredSchemaOf, type Fields, isFields } from './connect-json.js';
import type { DebeziumChange, DebeziumColumnsOptions, DebeziumOptions } from './types.js';

const OPTIONS = [...TOPIC_OPTIONS, ...VALUE_OPTIONS, 'logicalTypes', 'updateBefore', 'whenUnavailable'];

/** Reads the change events that Debezium writes to a topic, as rows with a `_kind`. `latest` makes a table of them. */
export function debeziumSource<const Columns extends CsvColumns>(
  options: DebeziumColumnsOptions<Columns>,
): Source<DebeziumChange<CsvRow<Columns>>>;
export function debeziumSource<Row extends object = Record<string, unknown>>(
  options: DebeziumOptions,
): Source<DebeziumChange<Row>>;
export function debeziumSource(options: DebeziumOptions & ValueOptions): Source<unknown> {
  checkOptions('debeziumSource', options, OPTIONS);
  checkValueOptions('debeziumSource', options);
  const { logicalTypes } = options;
  if (logicalTypes !== undefined) checkOptions('`logicalTypes`', logicalTypes, Object.keys(Object(logicalTypes)));
  // An envelope has times in nanoseconds, which are no reason to reject it. So long numbers are judged in the row alone.
  const decodeValue = decoderOf(options, NUMERALS);
  const format: ChangeFormat = {
    decodeValue,
    decodeKey: keyDecoderOf(decodeValue),
    declared: logicalTypes && declaredSchemaOf(logicalTypes),
    hasUpdateBefore: checkChoice('`updateBefore`', options.updateBefore, [false, true]),
    omitsUnavailable: checkChoice('`whenUnavailable`', options.whenUnavailable, ['reject', 'omit']) === 'omit',
    rowOf: rowMakerOf(options),
  };
  return topicSource(options, changeAdder(format));
}

function rowMakerOf(options: ValueOptions): ChangeFormat['rowOf'] {
  const { columns, largeIntegers } = options;
  if (columns === undefined) {
    const longNumbers = largeIntegersAs(largeIntegers);
    return (fields) => withoutNumerals(fields, longNumbers) as Fields;
  }
  const style = textStyleOf('debeziumSource', options);
  const nullable = Object.fromEntries(Object.entries(columns).map(([name, type]) => [name, `${baseOf(type)}?`]));
  const [wholeOf, partOf] = [columns, nullable as CsvColumns].map((each) => jsonRowBuilder<Fields>(each, style));
  return (fields, isWhole) => (isWhole ? wholeOf!(fields) : partOf!(fields));
}

function withoutNumerals(value: unknown, longNumbers: LongNumbers): unknown {
  if (typeof value !== 'object') return value;
  if (value instanceof Numeral) return parseJson(value.text, longNumbers);
  if (Array.isArray(value)) return value.map((item) => withoutNumerals(item, longNumbers));
  if (isFields(value)) for (const name in value) value[name] = withoutNumerals(value[name], longNumbers);
  return value;
}
