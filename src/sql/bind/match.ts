/** Binds MATCH_RECOGNIZE. */
import { bindAggregate, isAggregate } from '../aggregates/calls.js';
import { refuse, unknown, unsupported } from '../errors.js';
import { type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import type { AggregateCall, Match, Navigation, OfMatch } from '../plan/relations.js';
import type { Call, Expression, MatchRecognize, Name, PatternTerm } from '../syntax/tree.js';
import { ExpressionBinder } from './expressions.js';
import type { Bound, Scope } from './scope.js';

/** The pattern operator's limit. */
const MOST_VARIABLES = 28;

/** As in Flink, `?` and a fixed count have no preference. */
export const isGreedy = ({ min, max, isReluctant }: PatternTerm): boolean => !isReluctant && min < max && max > 1;

export function bindMatch(node: MatchRecognize, input: Bound, outer: Scope): Bound {
  const { at, pattern, skip } = node;
  const scope = outer.with(input.fields);
  const { binding } = scope;
  const variables = pattern.map(({ variable }) => variable.name);
  const checkVariable = ({ name, at }: Name): void =>
    void (variables.includes(name) || unknown(at, 'pattern variable', name, variables));
  checkPattern(node);
  for (const name of [...node.define.map(({ variable }) => variable), ...(skip?.variable ? [skip.variable] : [])])
    checkVariable(name);
  const plain = new ExpressionBinder(scope, 'MATCH_RECOGNIZE');
  const partitionBy = node.partitionBy.map((key) => {
    const column = plain.key(key);
    return column.kind === 'column'
      ? column
      : refuse(key.at, 'The PARTITION BY of MATCH_RECOGNIZE takes only columns.');
  });
  const orderBy = node.orderBy.map((ordering) => plain.sortKey(ordering));
  if (orderBy[0] === undefined || orderBy[0].isDescending)
    refuse(at, 'MATCH_RECOGNIZE needs an ORDER BY that begins with a time attribute, ascending.');
  const measures = node.measures.map(({ value: own, alias }) => {
    const isTime = own.kind === 'call' && own.name === 'MATCH_ROWTIME';
    const measure = isTime
      ? { value: constant(null, orderBy[0]!.value.type), navigations: [] }
      : new MatchBinder(scope, variables, undefined).bind(own);
    return { ...measure, column: binding.column(alias!.name, measure.value.type), isTime };
  });
  const terms = pattern.map((term) => {
    const [definition, second] = node.define.filter(({ variable }) => variable.name === term.variable.name);
    if (second !== undefined) refuse(second.variable.at, `${second.variable.name} is defined twice.`);
    return {
      ...term,
      condition: definition && new MatchBinder(scope, variables, term.variable.name).bind(definition.condition),
    };
  });
  const withinMs = node.within === null ? undefined : new ExpressionBinder(scope, 'WITHIN').duration(node.within);
  const rel: Match = {
    kind: 'match',
    at,
    input: input.rel,
    partitionBy,
    orderBy,
    pattern: terms,
    measures,
    skip,
    withinMs,
  };
  const keys = partitionBy.map((column) => input.fields.find((field) => field.column === column)!);
  return { rel, fields: [...keys, ...measures.map(({ column }) => ({ name: column.name, table: undefined, column }))] };
}

function checkPattern({ pattern, at }: MatchRecognize): void {
  if (pattern.length > MOST_VARIABLES) refuse(at, `A pattern has at most ${MOST_VARIABLES} variables.`);
  for (const [i, { variable, min, max }] of pattern.entries()) {
    if (pattern.findIndex((term) => term.variable.name === variable.name) < i)
      refuse(variable.at, `${variable.name} is in the pattern twice. Give each place its own variable.`);
    if (max < Math.max(min, 1)) refuse(variable.at, `The quantifier of ${variable.name} admits no row.`);
  }
  if (pattern.every(({ min }) => min === 0))
    unsupported(pattern[0]!.variable.at, 'A pattern that matches no rows at all');
  const last = pattern.at(-1)!;
  if (isGreedy(last))
    unsupported(
      last.variable.at,
      'A greedy quantifier at the end of a pattern',
      'Add a variable that ends it, or make it reluctant with ?.',
    );
}

/** Binds one measure, or the condition of the variable `defined`. */
class MatchBinder {
  readonly #navigations: Navigation[] = [];

  constructor(
    private readonly scope: Scope,
    private readonly variables: readonly string[],
    private readonly defined: string | undefined,
  ) {}

  bind(node: Expression): OfMatch {
    const binder = new ExpressionBinder(this.scope, this.defined === undefined ? 'MEASURES' : 'DEFINE', (part) =>
      this.#special(part),
    );
    return {
      value: this.defined === undefined ? binder.bind(node) : binder.condition(node),
      navigations: this.#navigations,
    };
  }

  #special(node: Expression): Expr | undefined {
    if (node.kind === 'name') return this.#pick('LAST', node, 0);
    if (node.kind !== 'call') return undefined;
    const { name, args, at } = node;
    if (name === 'PREV' || name === 'NEXT') unsupported(at, name, 'For the row before, use LAST(A.column, 1).');
    if (['CLASSIFIER', 'MATCH_NUMBER', 'MATCH_PROCTIME'].includes(name)) unsupported(at, name);
    if (name === 'MATCH_ROWTIME') refuse(at, 'MATCH_ROWTIME() must be a measure by itself.');
    if (isAggregate(name) && !node.over) return this.#aggregate(node);
    if (name !== 'FIRST' && name !== 'LAST') return undefined;
    if (args.length < 1 || args.length > 2) refuse(at, `Write ${name}(A.column) or ${name}(A.column, offset).`);
    return this.#pick(
      name,
      args[0]!,
      args[1] === undefined ? 0 : new ExpressionBinder(this.scope, `The offset of ${name}`).count(args[1]),
    );
  }

  /** Binds what is computed from one row at a time, and finds the variable whose rows those are. */
  #ofOneVariable<Result>(work: (binder: ExpressionBinder) => Result): { result: Result; variable: string | undefined } {
    const found: (string | undefined)[] = [];
    const plain = new ExpressionBinder(this.scope, 'this argument');
    const binder = new ExpressionBinder(this.scope, plain.clause, (node) => {
      if (node.kind !== 'name') return undefined;
      const [first, ...rest] = node.parts as [Name, ...Name[]];
      const isQualified = rest.length > 0 && this.variables.includes(first.name);
      if (
        rest.length > 0 &&
        !isQualified &&
        !this.scope.fields.some(({ name, table }) => name === first.name || table === first.name)
      ) {
        unknown(first.at, 'pattern variable', first.name, this.variables);
      }
      found.push(isQualified ? first.name : undefined);
      if (found[0] !== found.at(-1))
        refuse(node.at, 'The columns in one argument must all be of one pattern variable.');
      return plain.bind(isQualified ? { ...node, parts: rest } : node);
    });
    return { result: work(binder), variable: found[0] };
  }

  #pick(name: 'FIRST' | 'LAST', node: Expression, offset: number): Expr {
    const { result: value, variable } = this.#ofOneVariable((binder) => binder.bind(node));
    if (this.defined !== undefined && name === 'LAST' && offset === 0 && (variable ?? this.defined) === this.defined)
      return value;
    const column: ColumnRef = this.scope.binding.column(`${name}(${variable ?? '*'}, ${offset})`, value.type);
    this.#navigations.push({ variable, offset, call: { name, column, value, isDistinct: false } });
    return column;
  }

  #aggregate(node: Call): Expr {
    const calls: AggregateCall[] = [];
    const { result, variable } = this.#ofOneVariable((binder) => bindAggregate(node, binder, calls));
    const starred = node.args[0]?.kind === 'star' ? node.args[0].parts[0] : undefined;
    if (starred !== undefined && !this.variables.includes(starred.name))
      unknown(starred.at, 'pattern variable', starred.name, this.variables);
    this.#navigations.push(...calls.map((call) => ({ variable: starred?.name ?? variable, offset: undefined, call })));
    return result;
  }
}
