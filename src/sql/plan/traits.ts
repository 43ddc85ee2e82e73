/** What is known of a relation's rows, and the way of computing each node that follows from it. */
import { refuse, unsupported } from '../errors.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { columnsIn, hasColumn, isColumn, textOf } from '../expressions/tools.js';
import { type JoinMethod, joinMethodOf } from './join-method.js';
import {
  type Aggregate,
  expressionsOf,
  hasPairs,
  inputsOf,
  type Join,
  peel,
  type Rank,
  type Rel,
  type Union,
  type Window,
  type WindowBounds,
} from './relations.js';

/**
 * A time attribute. With a lag of 0 it is the event time of the records themselves. Otherwise it may be that far behind
 * the watermark, and a step that needs it must first make it the records' time.
 */
export type Time = { readonly clock: 'event'; readonly lagMs: number } | { readonly clock: 'wall' };

export interface Traits {
  /** Whether rows can change or go. Such records are `RowUpdate`s. */
  readonly isChanging: boolean;
  /** By column id. */
  readonly times: ReadonlyMap<number, Time>;
  /** The windows that rows are in. A record's time is then its window's last instant. */
  readonly windows: readonly WindowBounds[];
  /** Columns that no two rows share. */
  readonly key: readonly ColumnRef[] | undefined;
  /** Whether all the changes of one key come from one partition, and so in their order. */
  readonly isOrdered: boolean;
}

const APPENDING: Traits = { isChanging: false, times: new Map(), windows: [], key: undefined, isOrdered: true };
const CHANGING: Traits = { ...APPENDING, isChanging: true };
const STAMPED: Time = { clock: 'event', lagMs: 0 };

const known = new WeakMap<Rel, Traits>();

/** It refuses a node that cannot be computed on a stream. */
export function traitsOf(rel: Rel): Traits {
  if (!known.has(rel)) known.set(rel, derive(rel));
  return known.get(rel)!;
}

export const isWallClock = (expr: Expr): boolean => expr.kind === 'apply' && expr.name === 'PROCTIME';

export function timeOf(rel: Rel, expr: Expr | undefined): Time | undefined {
  if (expr?.kind === 'column') return traitsOf(rel).times.get(expr.id);
  return expr !== undefined && isWallClock(expr) ? { clock: 'wall' } : undefined;
}

/** How to get a time attribute, in a job and in a script. */
export const TIME_ADVICE =
  'Declare a WATERMARK for it in a script, name it as the `time` of its relation() in a job, or use PROCTIME(). ' +
  'A regular join, a GROUP BY without a window, and any function lose it.';

/** `what` is the subject of the refusal. */
export function requiredTimeOf(rel: Rel & { input: Rel }, expr: Expr, what: string): Time {
  if (traitsOf(rel.input).isChanging) unsupported(rel.at, `${what} of rows that change`);
  return (
    timeOf(rel.input, expr) ??
    refuse(rel.at, `${what} needs a time attribute, and ${textOf(expr)} is none. ${TIME_ADVICE}`)
  );
}

function derive(rel: Rel): Traits {
  switch (rel.kind) {
    case 'scan': {
      if (rel.table.mode === 'changes') return { ...CHANGING, key: rel.key };
      return { ...APPENDING, times: new Map(rel.time && [[rel.time.column.id, STAMPED]]) };
    }
    case 'filter':
      return traitsOf(rel.input);
    case 'extend': {
      const input = traitsOf(rel.input);
      return isWallClock(rel.value)
        ? { ...input, times: new Map([...input.times, [rel.column.id, { clock: 'wall' }]]) }
        : input;
    }
    case 'unnest':
      return { ...traitsOf(rel.input), key: undefined };
    case 'upsert':
      return { ...CHANGING, key: rel.key };
    case 'window':
      return ofWindow(rel);
    case 'aggregate':
      return ofAggregate(rel);
    case 'over':
      return inOrderOf(rel.input, rel.time, requiredTimeOf(rel, rel.time, 'OVER'));
    case 'rank':
      return ofRank(rel);
    case 'join':
      return ofJoin(rel, joinMethodOf(rel));
    case 'union':
      return ofUnion(rel);
    case 'match': {
      const time = requiredTimeOf(rel, rel.orderBy[0]!.value, 'MATCH_RECOGNIZE');
      return {
        ...APPENDING,
        times: new Map(rel.measures.filter(({ isTime }) => isTime).map(({ column }) => [column.id, stamped(time)])),
      };
    }
  }
}

const stamped = (time: Time): Time => (time.clock === 'event' ? STAMPED : time);

/** The traits after a step that takes its rows in the order of a time. */
function inOrderOf(input: Rel, column: Expr, time: Time): Traits {
  if (time.clock === 'wall' || time.lagMs === 0) return { ...traitsOf(input), key: undefined };
  return { ...APPENDING, times: new Map([[(column as ColumnRef).id, STAMPED]]) };
}

const isOfFiles = (rel: Rel): boolean => (rel.kind === 'scan' ? rel.isFile === true : inputsOf(rel).every(isOfFiles));

/** Windows over rows that change, or over a file's plain timestamps, are only columns. Groups by them never close. */
function ofWindow(rel: Window): Traits {
  const { isChanging } = traitsOf(rel.input);
  const isUntimed = isChanging || (timeOf(rel.input, rel.time) === undefined && isOfFiles(rel));
  if (isUntimed && rel.shape.kind !== 'SESSION') return { ...APPENDING, isChanging };
  const time = requiredTimeOf(rel, rel.time, rel.shape.kind === 'SESSION' ? 'SESSION' : 'A window');
  const times = new Map([[rel.bounds.last.id, stamped(time)]]);
  return { ...APPENDING, times, windows: time.clock === 'event' ? [rel.bounds] : [] };
}

/** The window whose start and end are both among the expressions. */
export function windowAmong(rel: Rel, exprs: readonly Expr[]): WindowBounds | undefined {
  return traitsOf(rel).windows.find(({ start, end }) => hasColumn(exprs, start) && hasColumn(exprs, end));
}

/** The window right under a GROUP BY, if the two can be one step, which then keeps no rows but only aggregates. */
export function mergedWindowOf(rel: Aggregate): Window | undefined {
  const { chain, base } = peel(rel.input);
  if (base.kind !== 'window' || traitsOf(base).times.size === 0) return undefined;
  const bounds: ColumnRef[] = Object.values(base.bounds);
  const values = rel.keys.map(({ value }) => value);
  if (!hasColumn(values, base.bounds.start) || !hasColumn(values, base.bounds.end)) return undefined;
  const keys = values.filter((value) => !bounds.some((bound) => isColumn(value, bound)));
  const read = columnsIn([
    ...chain.flatMap((node) => expressionsOf(node)),
    ...keys,
    ...rel.calls.map(({ value }) => value),
  ]);
  if (bounds.some((bound) => hasColumn(read, bound))) return undefined;
  const texts = (exprs: readonly Expr[]): string => exprs.map(textOf).sort().join();
  return base.shape.kind !== 'SESSION' || texts(keys) === texts(base.partitionBy) ? base : undefined;
}

function ofAggregate(rel: Aggregate): Traits {
  const key = rel.keys.map(({ column }) => column);
  const bounds =
    mergedWindowOf(rel)?.bounds ??
    windowAmong(
      rel.input,
      rel.keys.map(({ value }) => value),
    );
  if (bounds === undefined)
    return { ...CHANGING, key, isChanging: traitsOf(rel.input).isChanging || rel.calls.length > 0 };
  const { times, windows } = traitsOf(rel.input);
  return {
    ...APPENDING,
    key,
    times: new Map([...times].filter(([id]) => id === bounds.last.id)),
    windows: windows.filter((each) => each === bounds),
  };
}

/**
 * - `window`: the top rows of each window, when it closes.
 * - `count`: rows are numbered as they come, in the order of a time or in none.
 * - `latest`: the last row of each key.
 * - `top`: rows are kept sorted.
 */
export function rankMethodOf(rel: Rank): 'window' | 'count' | 'latest' | 'top' {
  const [first, second] = rel.orderBy;
  if (windowAmong(rel.input, rel.partitionBy) !== undefined && first !== undefined) return 'window';
  if (!traitsOf(rel.input).isChanging) {
    const isByTime = second === undefined && timeOf(rel.input, first?.value) !== undefined;
    if (first === undefined || (isByTime && !first.isDescending)) return 'count';
    if (isByTime && rel.from === 0 && rel.to === 1) return 'latest';
  }
  if (rel.to < Infinity) return 'top';
  return refuse(
    rel.at,
    'On a stream, rows can be numbered without a limit only in the order of a time attribute. Add a condition such as `WHERE rownum <= 10` around it, or a LIMIT.',
  );
}

function ofRank(rel: Rank): Traits {
  const method = rankMethodOf(rel);
  const isPlain = rel.partitionBy.every((value) => value.kind === 'column');
  const key = isPlain
    ? [...(rel.partitionBy as ColumnRef[]), ...(rel.to - rel.from > 1 ? [rel.column] : [])]
    : undefined;
  if (method === 'top' || method === 'latest') return { ...CHANGING, key };
  const order = rel.orderBy[0]?.value;
  if (method === 'window' || order === undefined) return { ...traitsOf(rel.input), key };
  return { ...inOrderOf(rel.input, order, timeOf(rel.input, order)!), key };
}

function ofJoin(rel: Join, method: JoinMethod): Traits {
  const [left, right] = [traitsOf(rel.left), traitsOf(rel.right)];
  const { type } = rel;
  const whole = [
    ...(type === 'RIGHT' || type === 'FULL' ? [] : [left]),
    ...(type === 'INNER' || type === 'RIGHT' ? [right] : []),
  ];
  switch (method.kind) {
    case 'lookup':
      return { ...left, key: undefined };
    case 'temporal':
      return inOrderOf(rel.left, rel.asOf!, timeOf(rel.left, rel.asOf)!);
    case 'window':
      return {
        ...APPENDING,
        times: new Map(whole.flatMap(({ times }) => [...times])),
        windows: whole.flatMap(({ windows }) => windows),
      };
    case 'interval': {
      // A pair is made when its later row comes, and a row without a partner goes when the last one could have come.
      const lagging = (column: ColumnRef, lagMs: number): [number, Time] => [
        column.id,
        method.clock === 'wall' ? { clock: 'wall' } : { clock: 'event', lagMs: Math.max(lagMs, 0) + 1 },
      ];
      const times = whole.map((side) =>
        side === left ? lagging(method.leftTime, method.toMs) : lagging(method.rightTime, -method.fromMs),
      );
      return { ...APPENDING, times: new Map(times) };
    }
    case 'regular': {
      const isChanging = left.isChanging || right.isChanging || (type !== 'INNER' && type !== 'SEMI');
      const isToOne =
        !hasPairs(rel) ||
        right.key?.every((column) =>
          hasColumn(
            method.keys.map((pair) => pair.right),
            column,
          ),
        );
      const key =
        !whole.includes(left) || left.key === undefined
          ? undefined
          : isToOne
            ? left.key
            : right.key && [...left.key, ...right.key];
      return { ...APPENDING, isChanging, key, isOrdered: false };
    }
  }
}

function ofUnion({ columns, inputs }: Union): Traits {
  if (inputs.some(({ rel }) => traitsOf(rel).isChanging)) return CHANGING;
  const times = new Map<number, Time>();
  for (const [i, { id }] of columns.entries()) {
    const all = inputs.map(({ rel, values }) => timeOf(rel, values[i]));
    if (all.every((time) => time?.clock === 'wall')) times.set(id, { clock: 'wall' });
    if (all.every((time) => time?.clock === 'event'))
      times.set(id, { clock: 'event', lagMs: Math.max(...all.map(({ lagMs }) => lagMs)) });
  }
  return { ...APPENDING, times };
}
