export { type DuckdbOptions, duckdb } from './sink.js';
