export { type DuckDbOptions, duckdb } from './sink.js';
