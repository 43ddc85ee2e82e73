export { SqlError } from './errors.js';
export { type Query, type Sql, type SqlOptions, type SqlValue, sql } from './query.js';
export {
  type ColumnTypes,
  type Relation,
  type RelationOptions,
  relation,
  type SqlFunction,
  sqlFunction,
  type ValueOfType,
} from './relation.js';
