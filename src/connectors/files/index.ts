export type { CsvColumns, CsvColumnType, CsvRow } from '../../formats/cells/column-types.js';
export type { FileColumns, FileColumnType, FileRow } from '../../formats/parquet/types.js';
export { type CsvOptions, csv } from './csv.js';
export { files } from './file-sink.js';
export { type JsonlColumnsOptions, type JsonlOptions, jsonl } from './jsonl.js';
export { lines } from './lines.js';
export type { CsvFilesOptions, JsonlFilesOptions, ParquetFilesOptions } from './write/options.js';
