import type { ReadableTable } from '../../src/sql/contracts.js';
import { Planner } from '../../src/sql/planner.js';
import { parseScript } from '../../src/sql/syntax/parse.js';

export const DDL = `
  CREATE TABLE orders (id INT, customer STRING, qty INT, price DECIMAL(8, 2), tags ARRAY<STRING>, ts TIMESTAMP(3),
    now AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
  CREATE TABLE customers (name STRING, city STRING, tier INT, PRIMARY KEY (name) NOT ENFORCED);`;

/** A planner that knows these tables. Nothing can be read from them. */
export function plannerOf(
  ddl: string | readonly string[] = DDL,
  read: ReadableTable['read'] = ({ flow, id }) => flow.input(id),
): Planner {
  const tables = new Map<string, ReadableTable>();
  for (const statement of [ddl].flat().flatMap((text) => parseScript({ text }))) {
    if (statement.kind !== 'createTable') continue;
    const { name } = statement.name;
    tables.set(name, { ...statement, name, mode: statement.primaryKey ? 'upsert' : 'append', read });
  }
  return new Planner({
    zone: 'UTC',
    ttlMs: undefined,
    functions: new Map(),
    findTable: ({ name }) => tables.get(name),
    tableNames: () => tables.keys(),
  });
}

/** Plans the last statement, after the views before it. */
export function planned(text: string, planner = plannerOf()) {
  const statements = parseScript({ text });
  for (const statement of statements) if (statement.kind === 'createView') planner.createView(statement);
  const last = statements.at(-1);
  return last?.kind === 'query' ? planner.plan(last.query) : undefined;
}
