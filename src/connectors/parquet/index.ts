export { type ParquetOptions, parquet } from './read/source.js';
