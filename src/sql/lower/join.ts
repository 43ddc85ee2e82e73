/** Lowers each kind of join. They all make their results with one `Pairing`. */
import { JOIN } from '../../operators/join/descriptor.js';
import type { JoinStep } from '../../operators/join/step.js';
import { FunctionCode } from '../expressions/code.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { columnsIn, hasColumn, isNotNull } from '../expressions/tools.js';
import { type JoinMethod, joinMethodOf } from '../plan/join-method.js';
import { hasPairs, type Join, type Stateless } from '../plan/relations.js';
import type { Row } from '../types.js';
import type { NullTag } from './keys.js';
import { Layout, objectOf } from './layout.js';
import { lowerLookup } from './lookup.js';
import type { Lowering, Rows } from './lowering.js';
import { lowerRegularJoin } from './regular-join.js';
import { addStep, keyed, type Records } from './steps.js';
import { OWN_WINDOWS } from './window.js';

export interface Pairing {
  /** The fields that each side's rows need for the result and for the condition. */
  readonly sides: readonly [Layout, Layout];
  readonly result: Layout;
  /** Undefined if equal keys are all that it takes. */
  readonly matches: ((left: Row, right: Row) => boolean) | undefined;
  /** A side that is undefined gives NULLs. */
  readonly pair: (left: Row | undefined, right: Row | undefined, isMatched?: boolean) => Row;
  /** For each side: what a row gives by itself, with or without a partner. It is undefined if that is never anything. */
  readonly alone: readonly [Alone | undefined, Alone | undefined];
}

export type Alone = (row: Row, isMatched: boolean) => Row | undefined;

export function pairingOf(join: Join, rest: readonly Expr[], { needs }: Lowering): Pairing {
  const { type, mark } = join;
  const result = new Layout(needs.of(join));
  const used = columnsIn([...needs.of(join), ...rest]);
  const [lefts, rights] = [join.left, join.right].map((side) =>
    needs.of(side).filter((column) => hasColumn(used, column)),
  ) as [ColumnRef[], ColumnRef[]];
  const sides = [new Layout(lefts), new Layout(rights)] as const;
  const compile = <Compiled>(body: (of: (expr: Expr) => string) => string): Compiled => {
    const code = new FunctionCode();
    const read = (column: ColumnRef): string => {
      if (column.id === mark?.id) return 'isMatched';
      const [row, layout] = hasColumn(lefts, column) ? ['left', sides[0]] : ['right', sides[1]];
      return `(${row} === undefined ? null : ${layout.read(row, column, code)})`;
    };
    return code.compile('left, right, isMatched', `return ${body((expr) => code.of(expr, read))};`);
  };
  const pair = compile<Pairing['pair']>((of) => objectOf(result.fields.map(({ name, value }) => [name, of(value)])));
  const keepsLeft = (isMatched: boolean): boolean => type === 'MARK' || isMatched === (type === 'SEMI');
  return {
    sides,
    result,
    matches:
      rest.length === 0
        ? undefined
        : compile<Pairing['matches']>((of) => rest.map((condition) => `${of(condition)} === true`).join(' && ')),
    pair,
    alone: [
      type === 'INNER' || type === 'RIGHT'
        ? undefined
        : (row, isMatched) => (keepsLeft(isMatched) ? pair(row, undefined, isMatched) : undefined),
      type === 'RIGHT' || type === 'FULL'
        ? (row, isMatched) => (isMatched ? undefined : pair(undefined, row))
        : undefined,
    ],
  };
}

/** The values of one side's key. NULL is equal to nothing, so a row with one is dropped or gets a key of its side alone. */
export function keyOfSide(
  join: Join,
  { keys }: JoinMethod,
  side: 0 | 1,
  pairing: Pairing,
): { values: Expr[]; tags: NullTag[]; onward: Stateless[] } {
  const values = keys.map((pair) => (side === 0 ? pair.left : pair.right));
  const conditions = values.filter((_, i) => !keys[i]!.isNullSafe).map(isNotNull);
  const isKept = pairing.alone[side] !== undefined && join.type !== 'SEMI';
  return {
    values,
    tags: keys.map(({ isNullSafe }) => (isNullSafe ? '' : side === 0 ? 'left' : 'right')),
    onward: isKept || conditions.length === 0 ? [] : [{ kind: 'filter', at: join.at, input: join, conditions }],
  };
}

export function lowerJoin(join: Join, lowering: Lowering): Rows {
  const method = joinMethodOf(join);
  if (method.kind === 'lookup' || method.kind === 'temporal') return lowerLookup(join, method, lowering);
  const pairing = pairingOf(join, method.rest, lowering);
  const { read } = pairing.result;
  if (method.kind === 'regular') return { stream: lowerRegularJoin(join, method, pairing, lowering), read };
  const [left, right] = ([0, 1] as const).map((side): { records: Records; key: string[] } => {
    const { values, tags, onward } = keyOfSide(join, method, side, pairing);
    const layout = pairing.sides[side];
    const key = layout.addKey(values, tags);
    const time = method.kind !== 'interval' ? undefined : side === 0 ? method.leftTime : method.rightTime;
    return { records: lowering.project(side === 0 ? join.left : join.right, layout.fields, { time, onward }), key };
  });
  const id = lowering.idFor('join');
  if (method.kind !== 'interval') {
    return {
      stream: keyed(left!.records, left!.key).coGroup(
        id,
        keyed(right!.records, right!.key),
        OWN_WINDOWS,
        windowJoinerOf(join, pairing),
      ),
      read,
    };
  }
  const { clock, fromMs, toMs } = method;
  const step = {
    ...{ type: JOIN, id, key: left!.key, rightKey: right!.key, clock, fromMs, toMs, rejectsLate: clock === 'event' },
    isOuter: pairing.alone[0] !== undefined,
    isRightOuter: pairing.alone[1] !== undefined || undefined,
    matches: pairing.matches as JoinStep['matches'],
    join: pairing.pair as JoinStep['join'],
    terms: `${pairing.sides[0]} with ${pairing.sides[1]}`,
  };
  return { stream: addStep<JoinStep>(step, left!.records, right!.records), read };
}

function windowJoinerOf(
  join: Join,
  { matches, pair, alone }: Pairing,
): (lefts: Iterable<Row>, rights: Iterable<Row>) => Iterable<Row> {
  const givesPairs = hasPairs(join);
  return function* (lefts, others) {
    const rights = [...others];
    const matched = new Set<Row>();
    for (const left of lefts) {
      let isMatched = false;
      for (const right of rights) {
        if (matches?.(left, right) === false) continue;
        isMatched = true;
        if (!givesPairs) break;
        if (alone[1] !== undefined) matched.add(right);
        yield pair(left, right);
      }
      const own = alone[0]?.(left, isMatched);
      if (own !== undefined) yield own;
    }
    if (alone[1] !== undefined) for (const right of rights) if (!matched.has(right)) yield alone[1](right, false)!;
  };
}
