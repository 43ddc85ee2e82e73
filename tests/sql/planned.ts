import { job, planOf } from '../../src/api/job.js';
import { stdout } from '../../src/index.js';
import type { PlannedQuery, ReadableTable, ReadRequest } from '../../src/sql/contracts.js';
import { Planner } from '../../src/sql/planner.js';
import { parseScript } from '../../src/sql/syntax/parse.js';

export const DDL = `
  CREATE TABLE orders (id INT, customer STRING, qty INT, price DECIMAL(8, 2), tags ARRAY<STRING>, ts TIMESTAMP(3),
    now AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
  CREATE TABLE visits (ts TIMESTAMP(3));
  CREATE TABLE customers (name STRING, city STRING, tier INT, PRIMARY KEY (name) NOT ENFORCED);`;

/** A planner that knows these tables. They have no rows. */
export function plannerOf(ddl: string | readonly string[] = DDL, onRead?: (request: ReadRequest) => void): Planner {
  const read: ReadableTable['read'] = (request) => {
    onRead?.(request);
    return request.flow.from(
      request.id,
      { splits: () => [], read: () => [] },
      request.time && { time: request.time.of },
    );
  };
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

/** The steps of a job with these queries, whose ids are q0, q1 and so on. */
export function stepsOf(planner: Planner, queries: readonly PlannedQuery[]) {
  const definition = job(import.meta.url, (flow) => {
    const built = planner.build(
      flow,
      queries.map((query, i) => ({ id: `q${i}`, query })),
    );
    for (const [i, query] of built.entries()) query.updates().to(`out${i}`, stdout());
  });
  return planOf(definition, undefined).steps;
}
