export { SqlError } from './errors.js';
export { type Query, type Sql, type SqlOptions, sql } from './query.js';
export {
  type Relation,
  type RelationOptions,
  relation,
  type SqlFunction,
  sqlFunction,
} from './relation.js';
