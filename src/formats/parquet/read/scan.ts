import { dirname, sep } from 'node:path';
import { type FileMetaData, parquetSchema, type SchemaElement, type SchemaTree } from 'hyparquet';
import { MillraceError, show } from '../../../base/errors.js';
import { parseFolder } from '../../cells/hive.js';
import type { Zone } from '../../cells/zone.js';
import { loosely } from '../../csv/header.js';
import type { ColumnSpec } from '../columns.js';
import { type Decode, decoderOf } from './decoders.js';
import { folderValueOf } from './folder-values.js';
import type { Footer } from './footer.js';
import { readRange } from './footer.js';
import { chunkOf, Pages, type ReadRange } from './pages.js';

/** A parsed footer takes about this many times its size. */
const FOOTER_WEIGHT = 10;
const FIRST_GREGORIAN_MS = Date.UTC(1582, 9, 15);

type Origin = { readonly field: SchemaTree; readonly decode: Decode } | { readonly value: unknown };

/** Goes through a file's rows, with one page of each wanted column in memory. */
export class Scan {
  private readonly root: SchemaTree;
  private readonly origins: readonly Origin[];
  private pages: (Pages | undefined)[] = [];
  private group = -1;
  private groupEnd = 0;

  constructor(
    path: string,
    readonly footer: Footer,
    /** The next row to be read. */
    public row: number,
    { columns, zone }: { readonly columns: readonly ColumnSpec[]; readonly zone: Zone },
  ) {
    this.root = parquetSchema(footer.metadata);
    const folders = new Map(
      dirname(path)
        .split(sep)
        .map(parseFolder)
        .filter((folder) => folder !== undefined),
    );
    const names = [...new Set([...this.root.children.map(({ element }) => element.name), ...folders.keys()])];
    this.origins = columns.map((column) => {
      const name = nameFor(column.name, names, path);
      const field = this.root.children.find(({ element }) => element.name === name);
      if (field === undefined) return { value: folderValueOf(column, folders.get(name)!, zone, path) };
      const timeRules = { zone, gregorianFromMs: gregorianFromMs(footer.metadata, field.element) };
      return { field, decode: decoderOf(column, field, timeRules, path) };
    });
  }

  get weightBytes(): number {
    const footerBytes = this.footer.metadata.metadata_length * FOOTER_WEIGHT;
    return this.pages.reduce((sum, pages) => sum + (pages?.weightBytes ?? 0), footerBytes);
  }

  /** Each column's values for the next rows: at most `limit`, and none past the end of a page. */
  next(fd: number, limit: number): unknown[][] {
    if (this.row >= this.footer.rows) return this.origins.map(() => []);
    if (this.row >= this.groupEnd) this.enterGroup();
    const read: ReadRange = (start, end) => readRange(fd, start, end);
    let count = Math.min(limit, this.groupEnd - this.row);
    for (const pages of this.pages) count = Math.min(count, pages?.seek(read, this.row) ?? count);
    const values = this.origins.map((origin, i) =>
      'value' in origin ? new Array<unknown>(count).fill(origin.value) : this.pages[i]!.values(this.row, count),
    );
    this.row += count;
    return values;
  }

  private enterGroup(): void {
    const { metadata, fileBytes } = this.footer;
    let firstRow = 0;
    while (this.row >= this.groupEnd) {
      firstRow = this.groupEnd;
      this.groupEnd += Number(metadata.row_groups[++this.group]!.num_rows);
    }
    const group = metadata.row_groups[this.group]!;
    this.pages = this.origins.map((origin) => {
      if ('value' in origin) return undefined;
      return new Pages({ ...origin, root: this.root, chunk: chunkOf(group, origin.field), fileBytes }, firstRow);
    });
  }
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
