export type { CsvColumnType } from '../../formats/csv/cells.js';
export type { FileColumns, FileColumnType, FileRow } from '../../formats/parquet/types.js';
export { type CsvColumns, type CsvOptions, type CsvRow, csv } from './csv.js';
export { files } from './file-sink.js';
export { type JsonlOptions, jsonl } from './jsonl.js';
export type { CsvFilesOptions, JsonlFilesOptions, ParquetFilesOptions } from './write/options.js';
