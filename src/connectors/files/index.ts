export type { FileColumns, FileColumnType, FileRow } from '../parquet/types.js';
export { type CsvColumns, type CsvOptions, type CsvRow, csv } from './csv.js';
export type { CsvColumnType } from './csv-cells.js';
export { files } from './file-sink.js';
export { type JsonlOptions, jsonl } from './jsonl.js';
export type { CsvFilesOptions, JsonlFilesOptions, ParquetFilesOptions } from './write/options.js';
