/** Finds out what the files that are named in FROM hold. */
import { MillraceError } from '../../../base/errors.js';
import { listFiles, STANDARD_INPUT } from '../../../connectors/files/list-files.js';
import { SqlError, unknown } from '../../errors.js';
import { parseType } from '../../syntax/parse.js';
import { BIGINT, type Column, STRING } from '../../types.js';
import { CSV_OPTIONS, type CsvColumn, csvDialectOf } from '../formats/csv.js';
import type { Options } from '../options.js';
import { namesOf } from '../tables/connector.js';
import { type FileFormat, type FileSet, folderValuesOf } from '../tables/file-reader.js';
import { globOf } from '../tables/filesystem.js';
import { inferCsv } from './csv.js';
import { inferJson } from './json.js';
import { linesOf, markedEncodingOf, type Sample, sampleOf } from './sample.js';

const SAMPLED_FILES = 4;
const OPTIONS = [
  ...['format', 'types', 'encoding', 'source.monitor-interval', 'json.ignore-parse-errors'],
  ...CSV_OPTIONS.filter((key) => key !== 'csv.formulas'),
];

export async function inferFiles(path: string, options: Options): Promise<FileSet> {
  options.only(OPTIONS);
  const [glob, dialect] = [globOf(path), csvDialectOf(options)];
  const paths = listFiles(glob);
  const samples: Sample[] = [];
  const stride = Math.ceil(paths.length / SAMPLED_FILES);
  for (let index = 0; index < paths.length; index++) {
    const sample = await sampleOf(paths[index]!);
    if (sample.bytes.length === 0) continue;
    samples.push(sample);
    index += stride - 1;
  }
  const [first] = samples;
  if (first === undefined) throw noColumns(path);
  const encoding = options.text('encoding') ?? markedEncodingOf(first);
  const format =
    options.text('format') === undefined ? formatOf(first) : options.choice('format', ['csv', 'json', 'parquet']);
  const follows = options.duration('source.monitor-interval') !== undefined;
  if ((follows || format === 'parquet') && paths[0] === STANDARD_INPUT)
    throw new MillraceError('This needs a file, and not standard input.');
  if (follows && format === 'parquet') options.refuse('source.monitor-interval', 'is only for CSV and JSON Lines.');

  const texts =
    format === 'parquet' ? [] : samples.map((sample) => ({ file: sample.file, lines: linesOf(sample, encoding) }));
  const { columns, csv } =
    format === 'csv'
      ? inferCsv(texts, dialect)
      : { columns: format === 'json' ? inferJson(texts) : await inferParquet(first.file), csv: dialect };
  if (columns.length === 0) throw noColumns(path);
  const partition = partitionOf(paths).filter(({ name }) => !namesOf(columns).includes(name));
  return {
    ...{ glob, format, csv, encoding, follows, inferredFrom: path, head: first.head },
    columns: withTypes([...columns, ...partition], options),
    partitionedBy: namesOf(partition),
    ignoresErrors: options.flag(`${format}.ignore-parse-errors`),
  };
}

async function inferParquet(path: string): Promise<Column[]> {
  return (await import('./parquet.js')).inferParquet(path);
}

function noColumns(path: string): MillraceError {
  return new MillraceError(`'${path}' has no row from which to infer its columns. Declare them with CREATE TABLE.`);
}

function formatOf({ file, bytes }: Sample): FileFormat {
  if (bytes.toString('latin1', 0, 4) === 'PAR1' || /\.parquet$/i.test(file)) return 'parquet';
  if (/\.[ct]sv(?:\.gz)?$/i.test(file)) return 'csv';
  const start = bytes.toString('latin1', 0, 256).replace(/[^!-~]/g, '');
  return /\.(?:jsonl?|ndjson)(?:\.gz)?$/i.test(file) || /^\[?\{/.test(start) ? 'json' : 'csv';
}

/** The columns that folders such as `day=2026-01-31` give. */
function partitionOf(paths: readonly string[]): Column[] {
  const folders = paths.map(folderValuesOf);
  return [...folders[0]!.keys()].map((name) => {
    const isWhole = folders.every((values) => /^-?(?:0|[1-9]\d{0,14})$/.test(values.get(name) ?? '0'));
    return { name, type: isWhole ? BIGINT : STRING };
  });
}

function withTypes(columns: readonly CsvColumn[], options: Options): readonly CsvColumn[] {
  const text = options.text('types');
  if (text === undefined) return columns;
  let given: readonly Column[];
  try {
    given = (parseType(`ROW<${text}>`) as { fields: readonly Column[] }).fields;
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    options.refuse('types', `must be such as 'zip STRING, price DECIMAL(10, 2)'. ${error.message.split('\n')[0]}`);
  }
  for (const { name } of given)
    if (!namesOf(columns).includes(name)) unknown(options.at, 'column', name, namesOf(columns));
  return columns.map((column) => ({ ...column, ...given.find(({ name }) => name === column.name) }));
}
