/** Reads the files of a table, whether its columns are declared or inferred. */

import { sep } from 'node:path';
import { MillraceError } from '../../../base/errors.js';
import { fileSource, sourceFor } from '../../../connectors/files/file-source.js';
import { jsonFormatOf } from '../../../connectors/files/jsonl.js';
import type { BlockSource } from '../../../contracts/connector.js';
import { parseFolder } from '../../../formats/cells/hive.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import type { JsonLayout } from '../../../formats/json/documents.js';
import { BadJson } from '../../../formats/json/text.js';
import type { Format } from '../../../formats/text/blocks.js';
import { isS3, type S3Options } from '../../../objects/s3/settings.js';
import type { ReadRequest } from '../../contracts.js';
import type { Place } from '../../errors.js';
import type { Column, Row } from '../../types.js';
import { type CsvColumn, type CsvDialect, csvRows } from '../formats/csv.js';
import { type JsonReading, jsonRowReader, NUMERALS } from '../formats/json.js';
import { rowConverter } from '../formats/rows.js';
import { storedTypesOf } from '../formats/stored-columns.js';
import { misfitError, textReaderOf } from '../formats/text-values.js';
import { lakeFor } from '../lake.js';
import type { Settings } from '../settings.js';
import { streamOf, type TableReader } from './connector.js';

export type FileFormat = 'csv' | 'json' | 'parquet';

/** It is plain data, since it is also what inference finds. */
export interface FileSet {
  readonly glob: string;
  readonly format: FileFormat;
  readonly columns: readonly CsvColumn[];
  /** The columns whose values are in the names of folders. */
  readonly partitionedBy: readonly string[];
  readonly csv: CsvDialect;
  readonly encoding: string | undefined;
  readonly follows: boolean;
  readonly ignoresErrors: boolean | undefined;
  readonly s3?: S3Options;
  readonly needsFields?: boolean | undefined;
  readonly inferredFrom?: string | undefined;
  /** What inference has taken from standard input. */
  readonly head?: Uint8Array | undefined;
}

export function fileReaderOf(files: FileSet, settings: Settings, at: Place): TableReader {
  const follows = files.follows && !settings.isBatch;
  // `read` is called too late to load it.
  if (files.format === 'parquet') lakeFor(at);
  return {
    mode: 'append',
    isEndless: follows,
    read(request) {
      const { columns } = request;
      const source =
        files.format === 'parquet'
          ? parquetRows(files, request, at)
          : textRows({ ...files, follows }, columns, settings);
      return streamOf(request, source, settings);
    },
  };
}

function parquetRows(files: FileSet, { columns: used, filters, time }: ReadRequest, at: Place): BlockSource<Row> {
  // Rows are counted by reading some column.
  const columns = (used.length > 0 ? used : files.columns.slice(0, 1)).map((column) => ({ ...column, at }));
  // Rows that are filtered out still move the watermark, and so decide which others are late.
  const conditions = time === undefined ? filters : [];
  const { parquetSource } = lakeFor(at);
  const source = parquetSource(files.glob, storedTypesOf(columns, 'time'), files.s3 && { s3: files.s3 }, conditions);
  if (!used.some(({ type }) => type.kind === 'FLOAT')) return source;
  const rowOf = rowConverter(used, ({ type }) => (type.kind === 'FLOAT' ? Math.fround : undefined));
  return {
    ...source,
    parse(block) {
      const decoded = source.parse(block);
      return { ...decoded, records: decoded.records.map(rowOf) };
    },
  };
}

function textRows(files: FileSet, used: readonly Column[], settings: Settings): BlockSource<Row> {
  const { glob, encoding, inferredFrom, ignoresErrors } = files;
  const reading = { ...files.csv, zone: zoneNamed(settings.zone), encoding, inferredFrom, ignoresErrors };
  const isInFile = ({ name }: Column): boolean => !files.partitionedBy.includes(name);
  const format: Format<Row, unknown> =
    files.format === 'csv'
      ? csvRows(files.columns.filter(isInFile), used.filter(isInFile), reading)
      : jsonRows(used.filter(isInFile), { ...reading, needsFields: files.needsFields }, encoding);
  const partition = used.filter((column) => !isInFile(column));
  const whole: Format<Row, unknown> = {
    ...format,
    parse(block) {
      const decoded = format.parse(block);
      for (const column of partition) {
        const text = folderValuesOf(block.file).get(column.name) ?? null;
        const value = text === null ? null : textReaderOf(column.type, reading)(text);
        if (value === undefined) throw misfitError(column, text, inferredFrom);
        for (const row of decoded.records) row[column.name] = value;
      }
      return ignoresErrors ? { ...decoded, rejects: [] } : decoded;
    },
  };
  return files.follows || isS3(glob)
    ? sourceFor(glob, whole, { follow: files.follows, ...(files.s3 && { s3: files.s3 }) })
    : fileSource(glob, whole, undefined, { head: files.head });
}

export function folderValuesOf(path: string): Map<string, string | null> {
  return new Map(
    path
      .split(sep)
      .slice(0, -1)
      .map(parseFolder)
      .filter((folder) => folder !== undefined),
  );
}

function jsonRows(
  used: readonly Column[],
  reading: JsonReading,
  encoding: string | undefined,
): Format<Row, JsonLayout> {
  const rowOf = jsonRowReader(used, reading);
  const convert = (json: unknown): Row => {
    try {
      return rowOf(json);
    } catch (error) {
      throw error instanceof MillraceError ? new BadJson(error.problem) : error;
    }
  };
  const isWanted = (name: string): boolean => used.some((column) => column.name === name);
  return jsonFormatOf(encoding === undefined ? {} : { encoding }, { longNumbers: NUMERALS, convert, isWanted });
}
