/** `'connector' = 'filesystem'`. */
import { join, resolve } from 'node:path';
import { files } from '../../../connectors/files/file-sink.js';
import { statOf } from '../../../connectors/files/list-files.js';
import { isS3 } from '../../../objects/s3/settings.js';
import { unsupported } from '../../errors.js';
import { isComposite, type Row, STRING, typeName } from '../../types.js';
import { CSV_OPTIONS, csvDialectOf } from '../formats/csv.js';
import { JSON_OPTIONS, jsonRowWriter, jsonStyleOf } from '../formats/json.js';
import { rowConverter } from '../formats/rows.js';
import { storedRowWriter, storedTypesOf } from '../formats/stored-columns.js';
import { timeSpellerOf } from '../formats/text-values.js';
import type { Options } from '../options.js';
import {
  type Connector,
  namesOf,
  refuseMetadata,
  sinkOfRows,
  storedColumnsOf,
  type TableDefinition,
  type TableWriter,
} from './connector.js';
import { type FileFormat, fileReaderOf } from './file-reader.js';
import { accessOf, S3_OPTIONS } from './s3.js';

const ROLL_EVERY = 'sink.rolling-policy.rollover-interval';
const ROLL_SIZE = 'sink.rolling-policy.file-size';
const FORMAT_OPTIONS = {
  csv: [...CSV_OPTIONS, 'encoding', 'source.monitor-interval'],
  json: [...JSON_OPTIONS, 'encoding', 'source.monitor-interval'],
  parquet: ['parquet.compression'],
};

export function localPathOf(text: string): string {
  return text.replace(/^file:(?:\/\/)?/, '');
}

/** A folder stands for all the files below it, but for those whose names begin with a dot or an underscore. */
export function globOf(path: string): string {
  // A bucket has no folders to look at, so a path with no extension and no wildcard is taken for one.
  if (isS3(path)) return /[*?[{]|\/\/.*\/[^/]*\.[^/]+$/.test(path) ? path : `${path.replace(/\/$/, '')}/**/[^_.]*`;
  return statOf(path)?.isDirectory() ? join(path, '**', '[^_.]*') : path;
}

export function filesystem(table: TableDefinition): Connector {
  const { options } = table;
  const format = options.choice('format', ['csv', 'json', 'parquet']);
  const own = options.text('format') === undefined ? Object.values(FORMAT_OPTIONS).flat() : FORMAT_OPTIONS[format];
  options.only(['connector', 'path', 'format', ROLL_EVERY, ROLL_SIZE, ...S3_OPTIONS, ...own]).required('format');
  const path = localPathOf(options.required('path'));
  if (/^\w+:\/\//.test(path) && !isS3(path)) options.refuse('path', 'must be local, or begin with s3://.');
  const follows = options.duration('source.monitor-interval') !== undefined;
  if (follows && isS3(path)) options.refuse('source.monitor-interval', 'is only for local files.');
  refuseMetadata(table);
  const columns = storedColumnsOf(table);
  const nested = columns.find(({ type }) => format === 'csv' && isComposite(type) && type.kind !== 'BYTES');
  if (nested !== undefined) unsupported(nested.at, `The type ${typeName(nested.type)} in CSV`, 'Use JSON.');
  const { ignoresErrors = options.flag('csv.ignore-parse-errors'), needsFields } = jsonStyleOf(options);
  const reading = {
    ...{ format, columns, ignoresErrors, needsFields, csv: csvDialectOf(options), encoding: options.text('encoding') },
    partitionedBy: namesOf(table.partitionedBy),
    follows,
    ...accessOf(options),
  };
  return {
    location: resolve(path),
    reader: (settings) => fileReaderOf({ ...reading, glob: globOf(path) }, settings, table.at),
    writer: () => writerOf(table, path, format),
  };
}

function writerOf(table: TableDefinition, path: string, format: FileFormat): TableWriter {
  const { options } = table;
  if (statOf(path)?.isFile() || path.includes('*') || path === '-') {
    options.refuse('path', 'must be a folder, since the table is written to.');
  }
  const partitionBy = namesOf(table.partitionedBy);
  const placing = {
    ...(isS3(path) && accessOf(options)),
    partitionBy,
    rollEvery: options.duration(ROLL_EVERY),
    rollSize: options.text(ROLL_SIZE)?.replace(/\s/g, '').toUpperCase().replace(/B?$/, 'B'),
  };
  const { convert, encoding } = encodingOf(table, format, partitionBy);
  return {
    takes: 'rows',
    write: (rows, id) => rows.map(convert).to(id, sinkOfRows(files(path, { ...placing, ...encoding } as never))),
  };
}

function encodingOf(
  table: TableDefinition,
  format: FileFormat,
  partitionBy: readonly string[],
): { convert(row: Row): Row; encoding: object } {
  const { options } = table;
  const columns = storedColumnsOf(table);
  if (format === 'json') return { convert: jsonRowWriter(columns, jsonStyleOf(options).separator), encoding: {} };
  const isInFile = ({ name }: { name: string }): boolean => !partitionBy.includes(name);
  if (format === 'parquet') {
    const compression = options.choice('parquet.compression', ['zstd', 'snappy']);
    const types = storedTypesOf(columns.filter(isInFile), 'text');
    return { convert: storedRowWriter(columns, 'text'), encoding: { format, columns: types, compression } };
  }
  const asText = columns.map((column) => (column.type.kind === 'TIME' ? { ...column, type: STRING } : column));
  const spelled = rowConverter(columns, ({ type }) => (type.kind === 'TIME' ? timeSpellerOf(type) : undefined));
  const stored = storedRowWriter(asText, 'text');
  return {
    convert: (row) => stored(spelled(row)),
    encoding: { format, columns: storedTypesOf(asText.filter(isInFile), 'text'), ...csvStyleOf(options) },
  };
}

function csvStyleOf(options: Options): object {
  const { separator, hasHeader, nullLiteral, quote, decimal } = csvDialectOf(options);
  if (quote === false) options.refuse('csv.disable-quote-character', 'is only for reading.');
  if (decimal === ',') options.refuse('csv.decimal-mark', 'is only for reading.');
  for (const key of ['encoding', 'csv.escape-character']) {
    if (options.text(key) !== undefined) options.refuse(key, 'is only for reading.');
  }
  return {
    separator,
    header: hasHeader,
    nullAs: nullLiteral,
    formulas: options.choice('csv.formulas', ['escape', 'keep']),
  };
}
