export { type ParquetOptions, parquet } from './read/source.js';
export type { FileColumns, FileColumnType, FileRow } from './types.js';
