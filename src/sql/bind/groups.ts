/** Binds a GROUP BY, and the expressions that are computed from its groups. */
import { bindAggregate, isAggregate } from '../aggregates/calls.js';
import { refuse } from '../errors.js';
import { apply, type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import { arrayOf, hasColumn, isSame, replaced } from '../expressions/tools.js';
import type { AggregateCall, Definition, Rel, Window } from '../plan/relations.js';
import type { Call, Expression, Grouping, Select } from '../syntax/tree.js';
import { BIGINT, BOOLEAN, INT } from '../types.js';
import { checkKey, childrenOf, ExpressionBinder } from './expressions.js';
import type { Growing } from './select.js';
import { bindGroupWindow, WINDOW_FUNCTIONS } from './windows.js';

const MOST_SETS = 4096;
const BOUNDS = { START: 'start', END: 'end', ROWTIME: 'last', PROCTIME: 'last' } as const;

export class Groups {
  /** What the query groups by, each with the column that has it afterwards. */
  readonly #keys: Definition[] = [];
  readonly #calls: AggregateCall[] = [];
  /** Each grouping set, as indexes of `#keys`. */
  readonly #sets: number[][];
  /** The number of a row's grouping set. */
  readonly #set: Expr;
  readonly #window: { readonly name: string; readonly rel: Window } | undefined;
  readonly #binder: ExpressionBinder;

  /** Adds the aggregate to the relation. Its calls are added as they are bound. */
  constructor(growing: Growing, select: Select, binder: ExpressionBinder, bindKey: (node: Expression) => Expr) {
    const { at } = select;
    const { binding } = binder.scope;
    this.#binder = new ExpressionBinder(binder.scope, 'the argument of an aggregate');
    const values: Expr[] = [];
    const indexOf = (value: Expr): number => {
      const index = values.findIndex((own) => isSame(own, value));
      return index < 0 ? values.push(value) - 1 : index;
    };
    const window = select.groupBy?.find(groupWindowOf);
    let sets: number[][] = [[]];
    for (const grouping of select.groupBy ?? []) {
      if (grouping === window) continue;
      const own = setsOf(
        grouping,
        grouping.sets.map((set) => set.map((node) => indexOf(checkKey(bindKey(node), node.at)))),
      );
      if (sets.length * own.length > MOST_SETS)
        refuse(grouping.at, `A GROUP BY has at most ${MOST_SETS} grouping sets.`);
      sets = sets.flatMap((set) => own.map((more) => [...set, ...more]));
    }
    let input: Rel = growing.rel;
    if (window !== undefined) {
      const call = groupWindowOf(window)!;
      input = bindGroupWindow(call, input, [...values], binder);
      this.#window = { name: call.name, rel: input };
      const bounds = Object.values(input.bounds).map(indexOf);
      sets = sets.map((set) => [...set, ...bounds]);
    }
    this.#sets = sets;
    const set = sets.length === 1 ? undefined : binding.column('grouping set', INT);
    this.#set = set ?? constant(0, INT);
    const keys = values.map((value, index): Definition => {
      const isIn = sets.map((own) => own.includes(index));
      const flags = constant(isIn, arrayOf(BOOLEAN));
      const blanked = apply(
        'GROUPED',
        [value, flags, this.#set],
        value.type,
        ([own, all, number]) => `${all}[${number}] ? ${own} : null`,
      );
      const column = isIn.includes(false)
        ? binding.column(binding.columnFor(value).name, value.type)
        : binding.columnFor(value);
      this.#keys.push({ column, value });
      return { column, value: isIn.includes(false) ? blanked : value };
    });
    if (set !== undefined) {
      const value = constant([...sets.keys()], arrayOf(INT));
      input = {
        kind: 'unnest',
        at,
        input,
        value,
        column: set,
        ordinal: binding.column('ordinal', INT),
        isOuter: false,
      };
      keys.push({ column: set, value: set });
    }
    growing.rel = { kind: 'aggregate', at, input, keys, calls: this.#calls };
  }

  /** Binds an aggregate, or another function of the group. */
  bind(node: Expression): Expr | undefined {
    if (node.kind !== 'call' || node.over || this.#binder.scope.binding.settings.functions.has(node.name))
      return undefined;
    if (isAggregate(node.name)) return bindAggregate(node, this.#binder, this.#calls);
    if (node.name === 'GROUPING' || node.name === 'GROUPING_ID') return this.#grouping(node);
    const [, name, bound] = /^(TUMBLE|HOP|SESSION)_(START|END|ROWTIME|PROCTIME)$/.exec(node.name) ?? [];
    if (name === undefined) return undefined;
    if (this.#window?.name !== name) refuse(node.at, `${node.name} needs ${name}(...) in the GROUP BY.`);
    return this.#window.rel.bounds[BOUNDS[bound as keyof typeof BOUNDS]];
  }

  /** Rewrites an expression to read the groups' keys. It refuses one that needs any other column of the input. */
  regrouped(value: Expr, node: Expression): Expr {
    const inputs = this.#binder.scope.fields.map(({ column }) => column);
    return replaced(value, (part) => {
      const key = part.kind === 'constant' ? undefined : this.#keys.find((own) => isSame(own.value, part));
      if (key !== undefined || part.kind !== 'column' || !hasColumn(inputs, part)) return key?.column;
      const { name } = this.#binder.scope.fields.find(({ column }) => column.id === part.id)!;
      return refuse((useOf(name, node) ?? node).at, `${name} is neither in the GROUP BY nor inside an aggregate.`);
    });
  }

  /** A bit for each argument, which is set in the rows that are not grouped by it. */
  #grouping({ name, args }: Call): Expr {
    const indexes = args.map((arg) => {
      const value = this.#binder.bind(arg);
      const index = this.#keys.findIndex((key) => isSame(key.value, value));
      return index < 0 ? refuse(arg.at, `An argument of ${name} must be in the GROUP BY.`) : index;
    });
    const masks = this.#sets.map((set) => indexes.reduce((mask, index) => mask * 2 + Number(!set.includes(index)), 0));
    return apply('GROUPING', [constant(masks, arrayOf(BIGINT)), this.#set], BIGINT, ([all, set]) => `${all}[${set}]`);
  }
}

function groupWindowOf({ kind, sets }: Grouping): Call | undefined {
  const node = kind === 'SETS' && sets.length === 1 && sets[0]!.length === 1 ? sets[0]![0]! : undefined;
  return node?.kind === 'call' && WINDOW_FUNCTIONS.includes(node.name) ? node : undefined;
}

function setsOf({ kind, at }: Grouping, elements: number[][]): number[][] {
  if (kind === 'SETS') return elements;
  if (kind === 'ROLLUP')
    return Array.from({ length: elements.length + 1 }, (_, i) => elements.slice(0, elements.length - i).flat());
  if (2 ** elements.length > MOST_SETS) refuse(at, `A GROUP BY has at most ${MOST_SETS} grouping sets.`);
  return elements.reduce<number[][]>((sets, element) => sets.flatMap((set) => [[...set, ...element], set]), [[]]);
}

/** Where a column is named outside any aggregate. */
function useOf(name: ColumnRef['name'], node: Expression): Expression | undefined {
  if (node.kind === 'name') return node.parts.some((part) => part.name === name) ? node : undefined;
  if (node.kind === 'call' && !node.over && isAggregate(node.name)) return undefined;
  return childrenOf(node)
    .map((child) => useOf(name, child))
    .find((use) => use !== undefined);
}
