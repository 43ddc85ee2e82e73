/** The options of `files()`, and what they come to. */
import { checkChoice, checkOptions } from '../../../base/check.js';
import { type Duration, durationMs } from '../../../base/duration.js';
import { MillraceError, show } from '../../../base/errors.js';
import { KIND } from '../../../formats/cells/row-fields.js';
import { CSV_OPTIONS, type CsvLines, type CsvStyle, csvLines } from '../../../formats/csv/lines.js';
import { type ColumnSpec, cellOf, columnsOf, storedCellOf } from '../../../formats/parquet/columns.js';
import type { FileColumns } from '../../../formats/parquet/types.js';
import { generateWithCells } from '../../../formats/write/cell-code.js';
import { jsonAdder } from '../../../formats/write/json-bytes.js';
import type { S3Option } from '../bucket/open.js';
import type { Recipe } from '../stored/spool.js';
import { type ChunkBuilder, type OutputLayout, textGatherer } from './encoding.js';
import { partitioner } from './partitions.js';

interface Placing<Field extends string> extends S3Option {
  /** Fields whose values name nested folders, such as `day=2024-01-31`. */
  partitionBy?: readonly Field[];
  /** How long records gather before their files appear. The default is a checkpoint or, with `rollSize`, a minute. */
  rollEvery?: Duration;
  /** A file ends once it has this size. */
  rollSize?: `${number}${'KB' | 'MB' | 'GB'}`;
}

/** For `files()` to write each record whole, as a line of JSON. It needs no columns. */
export interface JsonlFilesOptions<Field extends string = string> extends Placing<Field> {
  /** It is the default, so it may be left out. */
  format?: 'jsonl';
}

/** For `files()` to write CSV. A record that does not fit `columns` is a reject. */
export interface CsvFilesOptions<Columns extends FileColumns = FileColumns, Field extends string = string>
  extends Placing<Field>,
    CsvStyle {
  /** Each file is in UTF-8 and, unless `header` is `false`, starts with the names of its columns. */
  format: 'csv';
  /** The fields to write, in order. */
  columns: Columns;
}

/** For `files()` to write Parquet. A record that does not fit `columns` is a reject. */
export interface ParquetFilesOptions<Columns extends FileColumns = FileColumns, Field extends string = string>
  extends Placing<Field> {
  /** `parquet()`, from `millrace/parquet`, reads such files back. */
  format: 'parquet';
  /** The fields to write, in order. */
  columns: Columns;
  /** The default is zstd. */
  compression?: 'zstd' | 'snappy';
}

export type FilesOptions = JsonlFilesOptions | CsvFilesOptions | ParquetFilesOptions;

export interface Settings {
  readonly recipe: Recipe;
  readonly everyMs: number | undefined;
  partitionOf(record: unknown): string;
  /** Why the record does not fit the columns or cannot name a folder, if so. */
  check(record: unknown): string | undefined;
  /** Resolves with a function that makes the builder of each chunk. */
  gatherer(): Promise<() => ChunkBuilder>;
  /** Whether a record that was added to a chunk since the last call needs the layout's marked header. */
  takeNeedsMark(): boolean;
}

const SHARED_OPTIONS = ['format', 'partitionBy', 'rollEvery', 'rollSize', 's3'];
const OWN_OPTIONS = { jsonl: [], csv: ['columns', ...CSV_OPTIONS], parquet: ['columns', 'compression'] };

/** Returns undefined if the options ask for nothing that `files(dir)` does not do. `isTable` is for `table.to`. */
export function settingsOf(options: FilesOptions, isTable: boolean = false): Settings | undefined {
  const format = checkChoice('The format option of files()', options?.format, ['jsonl', 'csv', 'parquet']);
  checkOptions(`files() with the format '${format}'`, options, [...SHARED_OPTIONS, ...OWN_OPTIONS[format]]);
  const { partitionBy = [], rollSize, rollEvery = rollSize === undefined ? undefined : '1m' } = options;
  const columns = format === 'jsonl' ? [] : distinct(columnsOf('files()', (options as CsvFilesOptions).columns));
  if (isTable && format !== 'jsonl') checkShowsKind(columns);
  const partitionOf = partitioner(partitionBy, columns);
  if (format === 'jsonl' && partitionBy.length === 0 && rollEvery === undefined) return undefined;
  const { layout, gatherer, lines } = encodingOf(options, columns, isTable);
  const take = format === 'parquet' ? storedCellOf : cellOf;
  const checkCells = generateWithCells<(record: unknown) => void>(
    columns,
    take,
    {},
    (code) => `(record) => { ${code} }`,
  );
  return {
    recipe: { layout, fileBytes: rollSize === undefined ? Number.MAX_SAFE_INTEGER : bytesOf(rollSize) },
    everyMs: rollEvery === undefined ? undefined : durationMs('The rollEvery option of files()', rollEvery, 'positive'),
    partitionOf,
    check(record) {
      try {
        partitionOf(record);
        checkCells(record);
        return undefined;
      } catch (error) {
        if (error instanceof MillraceError) return error.problem;
        throw error;
      }
    },
    gatherer,
    takeNeedsMark: lines?.takeNeedsMark ?? (() => false),
  };
}

function encodingOf(
  options: FilesOptions,
  columns: ColumnSpec[],
  isTable: boolean,
): { layout: OutputLayout; gatherer: Settings['gatherer']; lines?: CsvLines } {
  if (options.format === 'parquet') {
    const compression = checkChoice('The compression option of files()', options.compression, ['zstd', 'snappy']);
    const layout = { format: 'parquet', columns: Object.entries(options.columns), compression } as const;
    return { layout, gatherer: async () => (await import('./parquet-chunks.js')).parquetGatherer(layout) };
  }
  if (options.format !== 'csv') {
    return { layout: { format: 'jsonl', header: '' }, gatherer: async () => textGatherer(jsonAdder('-0')) };
  }
  const lines = csvLines(columns, options, isTable ? KIND : undefined);
  const { header, markedHeader, addLine } = lines;
  return { layout: { format: 'csv', header, markedHeader }, gatherer: async () => textGatherer(addLine), lines };
}

function checkShowsKind(columns: readonly ColumnSpec[]): void {
  if (columns.some(({ name, declared }) => name === KIND && declared === 'string')) return;
  throw new MillraceError(
    "Files are only added to, so these columns would show a table's deletions and old versions as rows. " +
      `Add the column { ${KIND}: 'string' }, or write \`table.finalRows()\` for the rows at the end of the input.`,
  );
}

function distinct(columns: ColumnSpec[]): ColumnSpec[] {
  const names = columns.map(({ name }) => name.toLowerCase());
  const bad = columns.find(({ name }, i) => name === '' || names.indexOf(names[i]!) < i);
  if (bad === undefined) return columns;
  throw new MillraceError(
    `The column name ${show(bad.name)} is empty, or differs only in case from another, which databases ignore. Rename it.`,
  );
}

function bytesOf(size: unknown): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?)([KMG])B$/i.exec(String(size)) ?? [];
  const sizeBytes = Math.round(Number(number) * 1024 ** (1 + 'KMG'.indexOf(unit.toUpperCase())));
  if (Number.isSafeInteger(sizeBytes) && sizeBytes >= 1024) return sizeBytes;
  throw new MillraceError(`The rollSize option of files() is ${show(size)}. Give it 1KB or more, such as '128MB'.`);
}
