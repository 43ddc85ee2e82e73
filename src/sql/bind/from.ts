/** Binds a FROM clause. */
import type { ReadableTable } from '../contracts.js';
import { refuse, unknown, unsupported } from '../errors.js';
import { type ColumnRef, constant, type Expr, strictCall } from '../expressions/expr.js';
import { arrayOf, isColumn, replaced } from '../expressions/tools.js';
import { filtered, type Rel } from '../plan/relations.js';
import type { From, Join, Name, TableFunction, TableName } from '../syntax/tree.js';
import { INT, isTimestamp, STRING, typeName } from '../types.js';
import { ExpressionBinder, fieldOf, parameterOf } from './expressions.js';
import { bindMatch } from './match.js';
import { bindQuery, bindValues, bindView, renamed } from './queries.js';
import { type Bound, type Field, Scope } from './scope.js';
import { bindWindowFunction, WINDOW_FUNCTIONS } from './windows.js';

export function bindFrom(from: From, scope: Scope): Bound {
  const { settings } = scope.binding;
  switch (from.kind) {
    case 'table': {
      const view = from.isFile ? undefined : scope.views.get(from.name);
      if (view !== undefined) return bindView(view, scope);
      const table =
        settings.findTable(from) ??
        unknown(from.at, 'table', from.name, [...scope.views.keys(), ...settings.tableNames()]);
      const name = from.isFile ? from.name.replace(/^.*[\\/]|\..*$/g, '') : from.name;
      return renamed(bindTable(table, from, scope), { name, at: from.at }, null);
    }
    case 'parameter': {
      const parameter = parameterOf(from);
      if (parameter.kind === 'table')
        return bindTable(parameter.table, { at: from.at, options: [], isFile: false }, scope);
      if (parameter.kind === 'query') return bindQuery(parameter.query, new Scope(scope.binding, new Map()));
      return refuse(
        from.at,
        'An interpolated value stays a value, and cannot name a table. Interpolate a relation(...) or another query.',
      );
    }
    case 'derived': {
      const { rel, fields } = bindQuery(from.query, scope);
      return { rel, fields };
    }
    case 'alias':
      return renamed(bindFrom(from.input, scope), from.alias, from.columns);
    case 'asOf':
      return refuse(from.at, 'FOR SYSTEM_TIME AS OF can stand only on the right side of a join.');
    case 'match':
      return bindMatch(from, bindFrom(from.input, scope), scope);
    case 'join':
      return bindJoin(from, scope);
    case 'function':
      if (from.name === 'UNNEST') return bindUnnest(from, bindValues([[]], scope, from.at), scope, false);
      return WINDOW_FUNCTIONS.includes(from.name)
        ? bindWindowFunction(from, scope)
        : unknown(from.at, 'table function', from.name, [...WINDOW_FUNCTIONS, 'UNNEST']);
  }
}

function bindTable(
  table: ReadableTable,
  { at, options, isFile }: Pick<TableName, 'at' | 'options' | 'isFile'>,
  { binding }: Scope,
): Bound {
  const stored = table.columns.flatMap((own) => (own.kind === 'computed' ? [] : [binding.column(own.name, own.type)]));
  const fieldFor = (column: ColumnRef, name = column.name): Field => ({ name, table: undefined, column });
  const scope = new Scope(
    binding,
    new Map(),
    stored.map((column) => fieldFor(column)),
  );
  const computed: { column: ColumnRef; value: Expr }[] = [];
  const fields = table.columns.map((own): Field => {
    if (own.kind !== 'computed') return fieldFor(scope.resolve([own]).column);
    const value = new ExpressionBinder(scope, 'a computed column').bind(own.value);
    if (value.kind === 'column') return fieldFor(value, own.name);
    computed.push({ column: binding.column(own.name, value.type), value });
    return fieldFor(computed.at(-1)!.column);
  });
  const key = table.primaryKey?.map((name) => scope.resolve([name]).column);
  const watermark = table.watermark && watermarkOf(table.watermark, scope.with(fields));
  const time = watermark && {
    ...watermark,
    value: replaced(watermark.column, (part) => computed.find(({ column }) => isColumn(part, column))?.value),
  };
  const kind = table.mode === 'upsert' ? [binding.column('_kind', STRING)] : [];
  let rel: Rel = {
    kind: 'scan',
    at,
    table,
    columns: [...stored, ...kind],
    key,
    time: time ?? undefined,
    options,
    isFile,
    filters: [],
  };
  if (kind[0] !== undefined) {
    if (key === undefined) refuse(at, `The rows of ${table.name} replace each other, so it needs a PRIMARY KEY.`);
    rel = { kind: 'upsert', at, input: rel, key, isDeletion: binding.call('=', [kind[0], constant('-D', STRING)], at) };
  }
  return {
    rel: computed.reduce<Rel>((input, definition) => ({ kind: 'extend', at, input, ...definition }), rel),
    fields,
  };
}

/** A watermark at `t` in Flink still admits a row at `t`. So does the engine's, with the same delay as its `disorder`. */
function watermarkOf(
  { column: name, value }: NonNullable<ReadableTable['watermark']>,
  scope: Scope,
): { column: ColumnRef; disorderMs: number } {
  const { column } = scope.resolve([name]);
  if (!isTimestamp(column.type))
    refuse(
      name.at,
      `A watermark is for a TIMESTAMP or a TIMESTAMP_LTZ, but ${name.name} is of type ${typeName(column.type)}.`,
    );
  const binder = new ExpressionBinder(scope, 'WATERMARK');
  const [time, delay] = value.kind === 'call' && value.name === '-' ? value.args : [value];
  if (time!.kind !== 'name' || !isColumn(binder.bind(time!), column)) {
    unsupported(value.at, 'This kind of watermark', `Write ${name.name}, or ${name.name} - INTERVAL '5' SECOND.`);
  }
  return { column, disorderMs: delay === undefined ? 0 : binder.duration(delay, 0) };
}

/** Takes the alias off, and returns a function that puts it on the result. */
function unaliased(from: From): [From, (bound: Bound) => Bound] {
  return from.kind === 'alias'
    ? [from.input, (bound) => renamed(bound, from.alias, from.columns)]
    : [from, (bound) => bound];
}

function bindJoin(node: Join, scope: Scope): Bound {
  const { type, at } = node;
  const left = bindFrom(node.left, scope);
  const [inner, aliased] = unaliased(node.right);
  if (inner.kind === 'function' && inner.name === 'UNNEST') {
    const right = aliased(bindUnnest(inner, left, scope, type === 'LEFT'));
    const fields = [...left.fields, ...right.fields];
    const on = node.on === null ? [] : new ExpressionBinder(scope.with(fields), 'ON').conditions(node.on);
    if (node.using !== null || (type !== 'INNER' && (type !== 'LEFT' || on.length > 0)))
      unsupported(at, 'This join with UNNEST', 'Use CROSS JOIN, or LEFT JOIN ... ON TRUE.');
    return { rel: filtered(right.rel, on), fields };
  }
  const right = aliased(bindFrom(inner.kind === 'asOf' ? inner.input : inner, scope));
  const asOf =
    inner.kind === 'asOf'
      ? new ExpressionBinder(scope.with(left.fields), 'FOR SYSTEM_TIME AS OF').bind(inner.time)
      : undefined;
  const fields = [...left.fields, ...right.fields];
  const twice = right.fields.find(
    ({ table }) => table !== undefined && left.fields.some((field) => field.table === table),
  );
  if (twice !== undefined) refuse(node.right.at, `Two tables here are named ${twice.table}. Give one an alias.`);
  const join = (on: readonly Expr[]): Rel => ({ kind: 'join', at, type, left: left.rel, right: right.rel, on, asOf });
  if (node.using === null)
    return {
      rel: join(node.on === null ? [] : new ExpressionBinder(scope.with(fields), 'ON').conditions(node.on)),
      fields,
    };

  const [lefts, rights] = [
    new Scope(scope.binding, scope.views, left.fields),
    new Scope(scope.binding, scope.views, right.fields),
  ];
  const names: readonly Name[] =
    node.using === 'NATURAL'
      ? left.fields.filter(({ name, isHidden }) => !isHidden && rights.has(name)).map(({ name }) => ({ name, at }))
      : node.using;
  const pairs = names.map((name) => [lefts.resolve([name]).column, rights.resolve([name]).column] as const);
  let rel = join(pairs.map((pair, i) => scope.binding.call('=', pair, names[i]!.at)));
  const shared = names.map(({ name }, i): Field => {
    const value = type === 'FULL' ? scope.binding.call('COALESCE', pairs[i]!, at) : pairs[i]![type === 'RIGHT' ? 1 : 0];
    const extended = scope.binding.extended(rel, value, name, at);
    rel = extended.rel;
    return { name, table: undefined, column: extended.column };
  });
  return {
    rel,
    fields: [
      ...shared,
      ...fields.map((field) => (names.some(({ name }) => name === field.name) ? { ...field, isHidden: true } : field)),
    ],
  };
}

/** The result's relation has the left side's rows too, but its fields are only the new ones. */
function bindUnnest({ args, hasOrdinality, at }: TableFunction, left: Bound, scope: Scope, isOuter: boolean): Bound {
  const { binding } = scope;
  const [arg] = args;
  if (arg?.kind !== 'value' || args.length > 1) refuse(at, 'UNNEST takes one array or map.');
  let value = new ExpressionBinder(scope.with(left.fields), 'UNNEST').bind(arg.value);
  if (value.type.kind === 'MAP') {
    const type = arrayOf({
      kind: 'ROW',
      fields: [
        { name: 'key', type: value.type.key },
        { name: 'value', type: value.type.value },
      ],
    });
    value = strictCall('MAP_ENTRIES', [value], type, (map: Map<unknown, unknown>) =>
      [...map].map(([key, value]) => ({ key, value })),
    );
  }
  if (value.type.kind !== 'ARRAY')
    refuse(arg.at, `UNNEST takes an array or a map, but this is of type ${typeName(value.type)}.`);
  const { element } = value.type;
  const [column, ordinal] = [binding.column('EXPR$0', element), binding.column('ORDINALITY', INT)];
  let rel: Rel = { kind: 'unnest', at, input: left.rel, value, column, ordinal, isOuter };
  const columns =
    element.kind !== 'ROW'
      ? [column]
      : element.fields.map(({ name }) => {
          const extended = binding.extended(rel, fieldOf(column, { name, at }), name, at);
          rel = extended.rel;
          return extended.column;
        });
  return {
    rel,
    fields: [...columns, ...(hasOrdinality ? [ordinal] : [])].map((own) => ({
      name: own.name,
      table: undefined,
      column: own,
    })),
  };
}
