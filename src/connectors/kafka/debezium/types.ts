/** The public types of `debeziumSource`. */
import type { CsvColumns } from '../../../formats/cells/column-types.js';
import type { SpellingOptions } from '../../files/spellings.js';
import type { KafkaSourceOptions, TopicOptions } from '../types.js';

/** A row as it was inserted, updated or deleted. One that goes has only the fields that the database has logged. */
export type DebeziumChange<Row> = Row & { _kind: '+I' | '-U' | '+U' | '-D' };

/** The topics are those of one table, or of several with the same columns. Without `registry`, messages are JSON. */
export interface DebeziumOptions extends TopicOptions, Pick<KafkaSourceOptions<unknown>, 'registry' | 'largeIntegers'> {
  /** By field, how Debezium has encoded it. It is for JSON that comes without its schema. */
  logicalTypes?: Readonly<
    Record<
      string,
      | `Decimal(${number})`
      | 'VariableScaleDecimal'
      | 'Bytes'
      | 'Date'
      | `${'' | 'Micro' | 'Nano'}${'Time' | 'Timestamp'}`
    >
  >;
  /** With `true`, an update's `'+U'` follows a `'-U'` of the row as it was, if Debezium sent that. The default is `false`. */
  updateBefore?: boolean;
  /** For a large value that an update did not change and PostgreSQL did not log. The default is `'reject'`. */
  whenUnavailable?: 'reject' | 'omit';
}

/** For `debeziumSource` to read declared columns of each row. */
export interface DebeziumColumnsOptions<Columns extends CsvColumns>
  extends Omit<DebeziumOptions, 'largeIntegers'>,
    SpellingOptions {
  /** The fields to read, with the types of `csv()`. */
  columns: Columns;
}
