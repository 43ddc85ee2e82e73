/** Some Spark files count early days in the Julian calendar, so that their `0001-01-01` would read as `0000-12-30`. */
import type { FileMetaData, SchemaElement } from 'hyparquet';

const FIRST_GREGORIAN_MS = Date.UTC(1582, 9, 15);

/** The time from which a column's dates and times are in the calendar that a `Date` uses. */
export function gregorianFromMs({ key_value_metadata: entries = [] }: FileMetaData, { type }: SchemaElement): number {
  const entryOf = (name: string) => entries.find(({ key }) => key === `org.apache.spark.${name}`);
  const [firstVersion, legacyKey] = type === 'INT96' ? [3.1, 'legacyINT96'] : [3, 'legacyDateTime'];
  const isJulian =
    Number.parseFloat(entryOf('version')?.value ?? '') < firstVersion || entryOf(legacyKey) !== undefined;
  return isJulian ? FIRST_GREGORIAN_MS : -Infinity;
}
