/** Finds the declared columns in a file, or in the names of its folders. */
import { dirname, sep } from 'node:path';
import type { FileMetaData, SchemaElement } from 'hyparquet';
import { MillraceError, show } from '../../../base/errors.js';
import { parseFolder } from '../../cells/hive.js';
import type { Zone } from '../../cells/zone.js';
import { loosely } from '../../csv/header.js';
import type { ColumnSpec } from '../columns.js';
import { decoderOf } from './decoders.js';
import { folderValueOf } from './folder-values.js';
import type { Footer } from './footer.js';
import type { Origin } from './scan.js';
import type { Condition } from './skipping.js';

const FIRST_GREGORIAN_MS = Date.UTC(1582, 9, 15);

export interface Declared {
  readonly columns: readonly ColumnSpec[];
  /** The zone of times that are stored without one. Undefined stands for UTC. */
  readonly zone: Zone | undefined;
  /** Rows that fail any of these are not needed, but may still be read. They go only with `asNumbers` and no `zone`. */
  readonly conditions?: readonly Condition[];
}

export function originsOf(path: string, { fields, metadata }: Footer, { columns, zone }: Declared): Origin[] {
  const folders = new Map(
    dirname(path)
      .split(sep)
      .map(parseFolder)
      .filter((folder) => folder !== undefined),
  );
  const names = [...new Set([...fields.map(({ element }) => element.name), ...folders.keys()])];
  return columns.map((column) => {
    const name = nameFor(column.name, names, path);
    const field = fields.find(({ element }) => element.name === name);
    if (field === undefined) return { value: folderValueOf(column, folders.get(name)!, zone ?? Number, path) };
    const timeRules = { zone, gregorianFromMs: gregorianFromMs(metadata, field.element) };
    return { element: field.element, decoder: decoderOf(column, field, timeRules, path) };
  });
}

function nameFor(wanted: string, names: readonly string[], path: string): string {
  if (names.includes(wanted)) return wanted;
  const matches = names.filter((name) => loosely(name) === loosely(wanted));
  if (matches.length === 1) return matches[0]!;
  const problem = `${path} has ${matches.length === 0 ? 'no column' : 'several columns like'} ${show(wanted)}.`;
  throw new MillraceError(`${problem} Its columns are: ${names.map(show).join(', ')}.`);
}

/**
 * The time from which a column's dates and times are in the calendar that a `Date` uses. Some Spark files count early
 * days in the Julian calendar, so that their `0001-01-01` would read as `0000-12-30`.
 */
function gregorianFromMs({ key_value_metadata: entries = [] }: FileMetaData, { type }: SchemaElement): number {
  const entryOf = (name: string) => entries.find(({ key }) => key === `org.apache.spark.${name}`);
  const [firstVersion, legacyKey] = type === 'INT96' ? [3.1, 'legacyINT96'] : [3, 'legacyDateTime'];
  const isJulian =
    Number.parseFloat(entryOf('version')?.value ?? '') < firstVersion || entryOf(legacyKey) !== undefined;
  return isJulian ? FIRST_GREGORIAN_MS : -Infinity;
}
