/** Resolves the names in an expression, and gives it a type. */
import { quote } from '../../base/generate.js';
import { aggregateNames, isAggregate } from '../aggregates/calls.js';
import type { UserFunction } from '../contracts.js';
import { type Place, refuse, unknown, unsupported } from '../errors.js';
import { evaluate } from '../expressions/code.js';
import { apply, type Expr, strict } from '../expressions/expr.js';
import { conjunctsOf } from '../expressions/tools.js';
import { functionNames, literal } from '../functions/index.js';
import type { SortKey } from '../plan/relations.js';
import type { Call, Expression, Name, Ordering } from '../syntax/tree.js';
import { BOOLEAN, isComposite, isInteger, typeName } from '../types.js';
import { converterTo } from '../values.js';
import { PARAMETERS, type Parameter, type Scope } from './scope.js';

/** Binds what only some clauses allow, such as aggregates and subqueries. It returns undefined for anything else. */
export type Special = (node: Expression) => Expr | undefined;

let builtIn: ReadonlySet<string> | undefined;

export class ExpressionBinder {
  constructor(
    readonly scope: Scope,
    /** Such as `WHERE`, for the message that refuses what the clause does not allow. */
    readonly clause: string,
    private readonly special: Special = () => undefined,
  ) {}

  bind(node: Expression): Expr {
    const own = this.special(node);
    if (own !== undefined) return own;
    const { binding } = this.scope;
    switch (node.kind) {
      case 'name': {
        const { column, rest } = this.scope.resolve(node.parts);
        return rest.reduce<Expr>(fieldOf, column);
      }
      case 'field':
        return fieldOf(this.bind(node.value), node.field);
      case 'cast':
        return binding.cast(this.bind(node.value), node.type, node.at, node.isTry);
      case 'call':
        return this.#call(node);
      case 'parameter': {
        const parameter = parameterOf(node);
        if (parameter.kind === 'list') return binding.call('ARRAY', parameter.values, node.at);
        return parameter.kind === 'value'
          ? parameter.value
          : refuse(node.at, 'A table or a query goes in FROM. A value is expected here.');
      }
      case 'star':
        return refuse(node.at, 'A * can stand only in the list of a SELECT, and in COUNT(*).');
      case 'subquery':
      case 'exists':
      case 'in':
        return unsupported(node.at, `A subquery in ${this.clause}`);
      default:
        return literal(node, { at: node.at, zone: binding.settings.zone });
    }
  }

  /** The parts of a condition that must all hold. */
  conditions(node: Expression): Expr[] {
    return conjunctsOf(this.condition(node));
  }

  condition(node: Expression): Expr {
    const value = this.bind(node);
    if (value.type.kind === 'NULL') return this.scope.binding.cast(value, BOOLEAN, node.at);
    return value.type.kind === 'BOOLEAN'
      ? value
      : refuse(node.at, `${this.clause} needs a condition, but this is of type ${typeName(value.type)}.`);
  }

  /** A value by which rows are brought together or put in order. */
  key(node: Expression): Expr {
    return checkKey(this.bind(node), node.at);
  }

  sortKey(ordering: Ordering): SortKey {
    return sortKeyOf(this.key(ordering.value), ordering);
  }

  /** A whole number that is known before any row comes. */
  count(node: Expression): number {
    const bound = this.bind(node);
    if (bound.kind === 'constant' && isInteger(bound.type) && typeof bound.value === 'number' && bound.value >= 0)
      return bound.value;
    return refuse(node.at, `${this.clause} needs a constant whole number, 0 or more.`);
  }

  /** A length of time in milliseconds that is known before any row comes. */
  duration(node: Expression, least = 1): number {
    const bound = this.bind(node);
    const lengthMs = bound.kind === 'constant' && bound.type.kind === 'INTERVAL' ? evaluate(bound) : null;
    if (typeof lengthMs === 'number' && Number.isSafeInteger(lengthMs) && lengthMs >= least) return lengthMs;
    return refuse(
      node.at,
      `${this.clause} needs a constant interval of days or less${least > 0 ? ', above zero' : ''}, such as INTERVAL '10' SECOND.`,
    );
  }

  #call(node: Call): Expr {
    const { name, at } = node;
    const { binding } = this.scope;
    const own = binding.settings.functions.get(name);
    if (node.over) refuse(at, `OVER is not allowed in ${this.clause}. Compute it in a subquery.`);
    if (own === undefined && isAggregate(name)) refuse(at, `The aggregate ${name} is not allowed in ${this.clause}.`);
    builtIn ??= new Set(functionNames());
    if (own === undefined && !builtIn.has(name)) {
      const names = [...builtIn, ...aggregateNames(), ...binding.settings.functions.keys()];
      unknown(
        at,
        'function',
        name,
        names.filter((each) => /^\w+$/.test(each)),
      );
    }
    if (node.isDistinct || node.filter || node.nulls)
      refuse(at, `${name} is not an aggregate, so it takes no DISTINCT, FILTER or NULLS.`);
    const args = node.args.flatMap((arg, i) => {
      const list = name === 'IN' && i > 0 && arg.kind === 'parameter' ? parameterOf(arg) : undefined;
      return list?.kind === 'list' ? list.values : [this.bind(arg)];
    });
    if (own !== undefined) return this.#callOwn(name, own, args, at);
    if (name === 'IN' && args.length === 1) return literal({ kind: 'boolean', value: false, at }, { at, zone: 'UTC' });
    const result = binding.call(name, args, at);
    return name === 'PROCTIME' && result.kind === 'apply' ? { ...result, name } : result;
  }

  #callOwn(name: string, { parameters, returns, call }: UserFunction, args: readonly Expr[], at: Place): Expr {
    if (args.length !== parameters.length) {
      refuse(
        at,
        `${name} takes (${parameters.map(typeName).join(', ')}), but is given ${args.length} argument${args.length === 1 ? '' : 's'}.`,
      );
    }
    const convert = converterTo(returns, `The result of ${name}`);
    const cast = args.map((arg, i) => this.scope.binding.cast(arg, parameters[i]!, at));
    return apply(
      name,
      cast,
      returns,
      (values, code) => `${code.bind(convert)}(${code.bind(call)}(${values.join(', ')}))`,
    );
  }
}

export function parameterOf(node: { readonly at: Place; readonly index: number }): Parameter {
  return PARAMETERS.get(node.at.source)![node.index]!;
}

export function checkKey(value: Expr, at: Place): Expr {
  return isComposite(value.type)
    ? unsupported(at, `Grouping or sorting by a value of type ${typeName(value.type)}`, 'Use its parts.')
    : value;
}

/** NULL is the lowest value. */
export function sortKeyOf(value: Expr, { isDescending, nulls }: Ordering): SortKey {
  return { value, isDescending, areNullsFirst: nulls === null ? !isDescending : nulls === 'FIRST' };
}

export function fieldOf(row: Expr, { name, at }: Name): Expr {
  if (row.type.kind !== 'ROW') refuse(at, `A value of type ${typeName(row.type)} has no field ${name}.`);
  const { fields } = row.type;
  const { type } =
    fields.find((field) => field.name === name) ??
    unknown(
      at,
      'field',
      name,
      fields.map((field) => field.name),
    );
  return strict(`FIELD ${name}`, [row], type, ([own]) => `${own}[${quote(name)}] ?? null`);
}

/** The expressions right inside one. Those of a subquery are its own. */
export function childrenOf(node: Expression): readonly Expression[] {
  if (node.kind === 'cast' || node.kind === 'field' || node.kind === 'in') return [node.value];
  if (node.kind !== 'call') return [];
  return node.over
    ? [...node.args, ...node.over.partitionBy, ...node.over.orderBy.map(({ value }) => value)]
    : node.args;
}
