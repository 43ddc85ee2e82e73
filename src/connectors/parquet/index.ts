export { type ParquetOptions, parquet } from './source.js';
