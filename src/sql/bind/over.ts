/** Binds the calls with OVER. */
import { addCall, bindAggregate, isAggregate, unboxed } from '../aggregates/calls.js';
import { refuse, unknown, unsupported } from '../errors.js';
import { constant, type Expr } from '../expressions/expr.js';
import { arrayOf, boxed, isSame } from '../expressions/tools.js';
import type { AggregateCall, Over, SortKey } from '../plan/relations.js';
import type { Call, Expression, Select, WindowSpec } from '../syntax/tree.js';
import { BIGINT } from '../types.js';
import { ExpressionBinder } from './expressions.js';
import type { Growing } from './select.js';

const EVERY_EARLIER_ROW: Over['frame'] = { unit: 'ROWS', reach: Infinity };
const RANKS = ['RANK', 'DENSE_RANK'];

export class OverWindows {
  readonly #made: (Over & { calls: AggregateCall[] })[] = [];
  readonly #binder: ExpressionBinder;

  /** `grouped` rewrites a value to read the groups of the query, if it has any. */
  constructor(
    private readonly growing: Growing,
    private readonly named: Select['windows'],
    binder: ExpressionBinder,
    grouped: (value: Expr, node: Expression) => Expr,
  ) {
    this.#binder = new ExpressionBinder(binder.scope, binder.clause, (node) => grouped(binder.bind(node), node));
  }

  bind(node: Expression): Expr | undefined {
    if (node.kind !== 'call') return undefined;
    const { name, at } = node;
    if (!node.over)
      return ['ROW_NUMBER', 'LAG', 'LEAD', ...RANKS].includes(name)
        ? refuse(at, `${name} needs an OVER clause.`)
        : undefined;
    const binder = this.#binder;
    const { binding } = binder.scope;
    const spec = this.#resolved(node.over, []);
    const partitionBy = spec.partitionBy.map((key) => binder.key(key));
    const orderBy = spec.orderBy.map((ordering) => binder.sortKey(ordering));
    if (orderBy.length === 0) refuse(spec.at, 'On a stream, OVER needs an ORDER BY.');
    if (name === 'ROW_NUMBER') {
      const column = binding.column('ROW_NUMBER()', BIGINT);
      this.growing.rel = {
        kind: 'rank',
        at,
        input: this.growing.rel,
        partitionBy,
        orderBy,
        column,
        from: 0,
        to: Infinity,
      };
      return column;
    }
    if (['LEAD', 'NTILE', 'CUME_DIST', 'PERCENT_RANK', 'NTH_VALUE'].includes(name))
      unsupported(at, `${name} on a stream`);
    const isPositional = name === 'LAG' || RANKS.includes(name);
    if (!isPositional && !isAggregate(name)) refuse(at, `${name} is not an aggregate, so it takes no OVER.`);
    const time = timeIn(orderBy, node, spec);
    const calls = this.#callsOf({
      partitionBy,
      time,
      frame: isPositional ? EVERY_EARLIER_ROW : this.#frameOf(spec),
      at,
    });
    if (name === 'LAG') return this.#lag(node, calls);
    return isPositional
      ? addCall(calls, { name, value: time, isDistinct: false }, BIGINT, binding)
      : bindAggregate(node, binder, calls);
  }

  #resolved(spec: WindowSpec, seen: readonly string[]): WindowSpec {
    if (spec.base === null) return spec;
    const { name, at } = spec.base;
    if (seen.includes(name)) refuse(at, `The window ${name} is defined by itself.`);
    const named =
      this.named.find((own) => own.name.name === name) ??
      unknown(
        at,
        'window',
        name,
        this.named.map((own) => own.name.name),
      );
    const base = this.#resolved(named.spec, [...seen, name]);
    const either = <Part>(own: readonly Part[], inherited: readonly Part[]): readonly Part[] =>
      own.length > 0 ? own : inherited;
    return {
      ...base,
      partitionBy: either(spec.partitionBy, base.partitionBy),
      orderBy: either(spec.orderBy, base.orderBy),
      frame: spec.frame ?? base.frame,
    };
  }

  #frameOf({ frame, at }: WindowSpec): Over['frame'] {
    if (frame === null) return { unit: 'RANGE', reach: Infinity };
    const { unit, from, to } = frame;
    if (from.side === 'FOLLOWING' || to.side !== 'CURRENT')
      unsupported(at, 'A frame that does not end at the CURRENT ROW');
    if (from.distance === null) return { unit, reach: from.side === 'CURRENT' ? 0 : Infinity };
    const binder = new ExpressionBinder(this.#binder.scope, unit);
    return { unit, reach: unit === 'ROWS' ? binder.count(from.distance) : binder.duration(from.distance, 0) };
  }

  /** The calls of the step with this window, which is added if there is none. */
  #callsOf(window: Omit<Over, 'kind' | 'input' | 'calls'>): AggregateCall[] {
    const keysOf = ({ time, partitionBy }: typeof window): Expr[] => [time, ...partitionBy];
    const keys = keysOf(window);
    const isEqual = (own: Over): boolean =>
      own.frame.unit === window.frame.unit &&
      own.frame.reach === window.frame.reach &&
      keysOf(own).length === keys.length &&
      keysOf(own).every((key, i) => isSame(key, keys[i]!));
    if (!this.#made.some(isEqual)) {
      this.#made.push({ kind: 'over', input: this.growing.rel, ...window, calls: [] });
      this.growing.rel = this.#made.at(-1)!;
    }
    return this.#made.find(isEqual)!.calls;
  }

  #lag({ args, at, nulls }: Call, calls: AggregateCall[]): Expr {
    const binder = this.#binder;
    const { binding } = binder.scope;
    const [first, offset, otherwise, extra] = args;
    if (first === undefined || extra !== undefined)
      refuse(at, 'Write LAG(value), LAG(value, offset) or LAG(value, offset, default).');
    if (nulls === 'IGNORE') unsupported(at, 'LAG with IGNORE NULLS');
    const value = binder.bind(first);
    const parameter = offset === undefined ? 1 : new ExpressionBinder(binder.scope, 'The offset of LAG').count(offset);
    const box = addCall(
      calls,
      { name: 'LAG', value: boxed(value), isDistinct: false, parameter },
      arrayOf(value.type),
      binding,
    );
    return unboxed(
      box,
      value.type,
      otherwise === undefined ? constant(null, value.type) : binding.cast(binder.bind(otherwise), value.type, at),
    );
  }
}

function timeIn([first, second]: readonly SortKey[], { name }: Call, { orderBy }: WindowSpec): Expr {
  if (second === undefined && !first!.isDescending) return first!.value;
  const advice = RANKS.includes(name) ? 'For a top-N, use ROW_NUMBER.' : 'Order by one time attribute, ascending.';
  return unsupported(orderBy.at(-1)!.value.at, `${name} with OVER in this order`, advice);
}
