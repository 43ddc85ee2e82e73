export { type PostgresLookup, type PostgresLookupOptions, postgresLookup } from './lookup.js';
export { type PostgresOptions, postgres } from './sink.js';
export { type PostgresSourceOptions, postgresSource } from './source/options.js';
export type { PostgresConnection } from './types.js';
