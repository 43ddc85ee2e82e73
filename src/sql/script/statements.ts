/** Goes through a script's statements, and plans those that do something. It does no I/O but for finding facts. */
import { counted } from '../../base/figures.js';
import { TUNING_OPTIONS } from '../../connectors/paimon/format/options.js';
import type { PlannerSettings } from '../contracts.js';
import { type Place, refuse, unknown, unsupported } from '../errors.js';
import { Planner } from '../planner.js';
import type { Insert, Statement, TableName } from '../syntax/tree.js';
import { Catalog, connectorOf } from './catalog.js';
import type { Facts } from './facts.js';
import { type PlannedInsert, planInsert } from './inserts.js';
import { lakeFor } from './lake.js';
import { planSelection } from './results.js';
import { DEFAULT_SETTINGS, type Settings, withSetting } from './settings.js';
import { storedColumnsOf, type TableDefinition } from './tables/connector.js';
import type { PaimonConnector } from './tables/paimon.js';

/** Something that the command does by itself. It may resolve with a sentence that says what it did. */
export interface Action {
  readonly kind: 'create' | 'alter' | 'delete';
  readonly at: Place;
  run(): Promise<string | undefined>;
}

export type Task =
  | Action
  | { readonly kind: 'explain'; readonly at: Place; readonly text: string }
  | ({ readonly kind: 'insert'; readonly settings: Settings; readonly isInSet: boolean } & PlannedInsert)
  | ({ readonly kind: 'select'; readonly at: Place; readonly settings: Settings } & ReturnType<typeof planSelection>);

export class Session {
  readonly catalog: Catalog;
  readonly planner: Planner;
  readonly tasks: readonly Task[];
  #settings = DEFAULT_SETTINGS;

  constructor(statements: readonly Statement[], facts: Facts) {
    this.catalog = new Catalog(facts);
    this.planner = new Planner(this.#plannerSettings());
    this.tasks = statements.flatMap((statement) => this.#tasksOf(statement) ?? []);
  }

  #plannerSettings(): PlannerSettings {
    return {
      zone: this.#settings.zone,
      ttlMs: this.#settings.ttlMs,
      findTable: (name) => this.catalog.readable(name, this.#settings),
      tableNames: () => this.catalog.names,
      functions: new Map(),
    };
  }

  #tasksOf(statement: Statement): Task[] | undefined {
    const { catalog, planner } = this;
    const { at } = statement;
    switch (statement.kind) {
      case 'query':
        return [{ kind: 'select', at, settings: this.#settings, ...planSelection(statement.query, planner) }];
      case 'insert':
        return [this.#insert(statement, false)];
      case 'statementSet':
        return statement.inserts.map((insert, index) => this.#insert(insert, index > 0));
      case 'explain':
        return [{ kind: 'explain', at, text: this.#explain(statement.statement) }];
      case 'createTable': {
        const table = catalog.create(statement);
        if (!table?.options.flag('auto-create')) return undefined;
        const { PaimonConnector } = lakeFor(at);
        return [{ kind: 'create', at, run: async () => void (await new PaimonConnector(table).create()) }];
      }
      case 'delete':
        return [this.#delete(statement)];
      case 'alterTable':
        return [this.#alter(statement)];
      case 'createView':
        return void planner.createView(statement);
      case 'createCatalog':
        return void catalog.createCatalog(statement.name, statement.options);
      case 'createDatabase':
        // Its folder appears with its first table.
        return undefined;
      case 'use':
        return void catalog.use(statement.name, statement.isCatalog);
      case 'drop': {
        const { what, name, ifExists } = statement;
        const wasThere = what === 'VIEW' ? planner.dropView(name) : catalog.drop(name);
        return wasThere || ifExists
          ? undefined
          : unknown(name.at, what.toLowerCase(), name.name, what === 'VIEW' ? [] : catalog.names);
      }
      case 'set':
        this.#settings = withSetting(this.#settings, catalog.expanded([statement.option])[0]!);
        return void Object.assign(planner.settings, this.#plannerSettings());
      case 'createFunction':
        return unsupported(at, 'CREATE FUNCTION', 'Write the query in a job, where it can call functions of your own.');
    }
  }

  #tableOf(name: TableName): TableDefinition {
    const table = this.catalog.definitionOf(name);
    if (table === undefined && name.isFile)
      refuse(name.at, 'There is no Paimon table at this path. To write files, declare a table with CREATE TABLE.');
    return table ?? unknown(name.at, 'table', name.name, this.catalog.names);
  }

  #insert(insert: Insert, isInSet: boolean): Task & PlannedInsert {
    return {
      kind: 'insert',
      settings: this.#settings,
      isInSet,
      ...planInsert(insert, this.#tableOf(insert.table), this.planner),
    };
  }

  #explain(statement: Statement): string {
    if (statement.kind === 'query') return this.planner.plan(statement.query).explain();
    const inserts =
      statement.kind === 'insert'
        ? [statement]
        : statement.kind === 'statementSet'
          ? statement.inserts
          : unsupported(statement.at, 'EXPLAIN of this statement', 'It takes a query or an INSERT.');
    return inserts
      .map(
        (insert) =>
          `Insert into ${insert.table.name}\n${this.#insert(insert, false).query.explain().trimEnd().replace(/^/gm, '  ')}`,
      )
      .join('\n');
  }

  #paimonOf(name: TableName, what: string): [PaimonConnector, TableDefinition] {
    const table = this.#tableOf(name);
    const connector = connectorOf(table);
    return connector instanceof lakeFor(name.at).PaimonConnector
      ? [connector, table]
      : refuse(name.at, `${what} is only for Paimon tables, and ${name.name} is none.`);
  }

  #delete({ at, table: name, where }: Statement & { kind: 'delete' }): Action {
    const [connector, table] = this.#paimonOf(name, 'DELETE');
    const stored = storedColumnsOf(table);
    const matches = where === null ? () => true : this.planner.predicate(where, stored);
    const named = namesIn(where);
    const columns = stored.filter((column) => named.includes(column.name.toLowerCase()));
    return {
      kind: 'delete',
      at,
      run: async () => `Deleted ${counted(await connector.delete(columns, matches), 'row')} from ${name.name}.`,
    };
  }

  #alter({ at, table: name, set, reset }: Statement & { kind: 'alterTable' }): Action {
    const [connector] = this.#paimonOf(name, 'ALTER TABLE');
    const changed = [...set, ...reset.map((key) => ({ key, at }))];
    for (const { key, at } of changed.filter(({ key }) => !Object.hasOwn(TUNING_OPTIONS, key))) {
      if (lakeFor(at).isTableOption(key))
        refuse(
          at,
          `The option '${key}' says what the stored rows mean, so it cannot change. Copy them to a new table.`,
        );
      unknown(at, 'option', key, Object.keys(TUNING_OPTIONS));
    }
    const values = this.catalog.expanded(set);
    this.catalog.forgetOptions(
      name,
      changed.map(({ key }) => key),
    );
    return { kind: 'alter', at, run: () => connector.alter(values, reset).then(() => `Altered ${name.name}.`) };
  }
}

/** Every name in a part of the syntax tree, in lower case. */
function namesIn(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  if ('kind' in node && node.kind === 'name' && 'parts' in node)
    return (node.parts as { name: string }[]).map(({ name }) => name.toLowerCase());
  return Object.values(node).flatMap(namesIn);
}
