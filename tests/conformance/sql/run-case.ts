/** Runs one SQL case in the simulator, and gives the rows that are left in its result. */
import { job, type Source, type SourceStream } from '../../../src/index.js';
import type { ReadableTable, RowUpdate } from '../../../src/sql/contracts.js';
import { identityOf } from '../../../src/sql/expressions/tools.js';
import { Planner } from '../../../src/sql/planner.js';
import { parseScript } from '../../../src/sql/syntax/parse.js';
import type { CreateTable, CreateView, Statement } from '../../../src/sql/syntax/tree.js';
import type { Column, Row, SqlType } from '../../../src/sql/types.js';
import { converterTo } from '../../../src/sql/values.js';
import { simulate } from '../../../src/testing/index.js';

export interface CaseTable {
  readonly ddl: string;
  readonly rows: readonly (readonly unknown[])[];
  /** The indexes of the rows that remove their key. */
  readonly deletes?: readonly number[];
}

export interface Case {
  readonly tables: readonly CaseTable[];
  readonly views?: readonly string[];
  readonly query: string;
}

/** The simulation replaces it with a script. */
const SCRIPTED: Source<Row> = { splits: () => [], read: () => [] };
/** So far ahead that no row is in the future. */
const NOW = 8e15;
/** How many workers the job has at first and after each crash, over and over. Fewer are faster. */
const WORKERS = [1, 2, 1, 1, 3, 1, 1];

const statementOf = <Own extends Statement>(text: string): Own => parseScript({ text })[0] as Own;

export async function runCase(
  scenario: Case,
  { restores, seed, changes }: { restores: boolean; seed: number; changes?: 'merged' | 'last' | undefined },
): Promise<unknown[][]> {
  const definitions = scenario.tables.map(({ ddl }) => statementOf<CreateTable>(ddl));
  const sources: Record<string, SourceStream<Row>> = {};
  const tables = new Map(definitions.map((definition) => [definition.name.name, tableOf(definition, sources)]));
  const planner = new Planner({
    zone: 'UTC',
    ttlMs: undefined,
    functions: new Map(),
    findTable: ({ name }) => tables.get(name),
    tableNames: () => tables.keys(),
  });
  for (const view of scenario.views ?? []) planner.createView(statementOf<CreateView>(view));
  const query = planner.plan(statementOf<Statement & { kind: 'query' }>(scenario.query).query);
  const caseJob = job(import.meta.url, (flow) => {
    const results = planner.build(flow, [{ id: 'query', query }], { changes })[0]!.updates();
    return { ...sources, '#results': results };
  });

  let step = seed;
  const workers = (): number => WORKERS[step++ % WORKERS.length]!;
  const simulation = simulate(caseJob, { now: NOW, workers: workers(), seed });
  const ports = simulation.ports as unknown as Record<string, { push(row: Row): void } | undefined>;
  const inputs = scenario.tables.map((table, i) => ({
    port: ports[definitions[i]!.name.name],
    rows: rowsOf(table, definitions[i]!),
  }));
  for (let index = 0; inputs.some(({ rows }) => index < rows.length); index++) {
    for (const { port, rows } of inputs) {
      if (port === undefined || index >= rows.length) continue;
      port.push(rows[index]!);
      await simulation.advanceTo(NOW);
      if (restores) await simulation.crash({ workers: workers() });
    }
  }
  await simulation.finish();
  return rowsLeftBy(simulation.ports['#results'].take(), query.columns);
}

function tableOf(definition: CreateTable, sources: Record<string, SourceStream<Row>>): ReadableTable {
  return {
    ...definition,
    name: definition.name.name,
    mode: definition.primaryKey === null ? 'append' : 'upsert',
    read({ flow, id, time }) {
      sources[id] = flow.from(id, SCRIPTED, time && { time: time.of, disorder: `${time.disorderMs}ms` });
      return sources[id];
    },
  };
}

function rowsOf({ rows, deletes = [] }: CaseTable, { columns }: CreateTable): Row[] {
  const stored = columns.filter((column) => column.kind !== 'computed');
  return rows.map((values, index) => ({
    ...Object.fromEntries(stored.map(({ name, type }, i) => [name, converterTo(type, name)(parsed(values[i], type))])),
    _kind: deletes.includes(index) ? '-D' : '+I',
  }));
}

function parsed(value: unknown, { kind }: SqlType): unknown {
  if (typeof value !== 'string') return kind === 'BIGINT' && value !== null ? BigInt(value as number) : value;
  if (kind === 'DATE') return Date.parse(value);
  if (kind === 'TIME') return Date.parse(`1970-01-01T${value}Z`);
  return kind.startsWith('TIMESTAMP') ? Date.parse(`${value.replace(' ', 'T')}Z`) : value;
}

function shown(value: unknown, { kind }: SqlType): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (value === null || !/^(?:DATE|TIME)/.test(kind)) return value;
  const text = new Date(value as number).toISOString();
  return kind === 'DATE'
    ? text.slice(0, 10)
    : kind === 'TIME'
      ? text.slice(11, -1)
      : text.slice(0, -1).replace('T', ' ');
}

/** Changes from different partitions may come in any order, so only the final counts must be sound. */
function rowsLeftBy(updates: readonly RowUpdate[], columns: readonly Column[]): unknown[][] {
  const counts = new Map<string, { row: Row; count: number }>();
  const add = (row: Row | undefined, by: number): void => {
    if (row !== undefined) counts.set(identityOf(row), { row, count: (counts.get(identityOf(row))?.count ?? 0) + by });
  };
  for (const { before, after } of updates) {
    add(before, -1);
    add(after, 1);
  }
  return [...counts].flatMap(([text, { row, count }]) => {
    if (count < 0) throw new Error(`The row ${text} was taken back more often than it was given.`);
    return Array.from({ length: count }, () => columns.map(({ name, type }) => shown(row[name], type)));
  });
}
