export { type PostgresOptions, postgres } from './sink.js';
