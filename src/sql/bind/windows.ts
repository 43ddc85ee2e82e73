/** Binds TUMBLE, HOP, CUMULATE and SESSION, as table functions and in a GROUP BY. */
import { type Place, refuse, unknown, unsupported } from '../errors.js';
import { evaluate } from '../expressions/code.js';
import { type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import type { Rel, Window, WindowShape } from '../plan/relations.js';
import type { Call, Expression, TableArgument, TableFunction } from '../syntax/tree.js';
import { isTimestamp, TIMESTAMP, TIMESTAMP_LTZ, typeName } from '../types.js';
import { ExpressionBinder } from './expressions.js';
import { bindFrom } from './from.js';
import type { Bound, Scope } from './scope.js';

/** The names of each function's intervals, in order. */
const INTERVALS: Readonly<Record<string, readonly string[]>> = {
  TUMBLE: ['SIZE', 'OFFSET'],
  HOP: ['SLIDE', 'SIZE', 'OFFSET'],
  CUMULATE: ['STEP', 'SIZE', 'OFFSET'],
  SESSION: ['GAP'],
};

export const WINDOW_FUNCTIONS = Object.keys(INTERVALS);

const DAY_MS = 86_400_000;
const CALENDAR_UNITS = new Map<unknown, 'month' | 'year'>([
  [1, 'month'],
  [12, 'year'],
]);
/** One row is in at most this many windows. */
const MOST_OVERLAP = 1_000_000;

export function bindWindowFunction({ name, args, at }: TableFunction, scope: Scope): Bound {
  const parameters = ['DATA', 'TIMECOL', ...INTERVALS[name]!];
  const usage = `Write ${name}(TABLE t, DESCRIPTOR(time), ${INTERVALS[name]!.filter((each) => each !== 'OFFSET')
    .join(', ')
    .toLowerCase()}).`;
  const given = new Map<string, TableArgument>();
  for (const [i, arg] of args.entries()) {
    const parameter =
      arg.name?.name.toUpperCase() ?? parameters[i] ?? refuse(arg.at, `${name} has too many arguments. ${usage}`);
    if (!parameters.includes(parameter)) unknown(arg.name!.at, 'parameter', arg.name!.name, parameters);
    given.set(parameter, arg);
  }
  const [data, descriptor] = [given.get('DATA'), given.get('TIMECOL')];
  if (data?.kind !== 'input' || descriptor?.kind !== 'descriptor')
    refuse(at, `${name} needs a table and a time. ${usage}`);
  if (name !== 'SESSION' && data.partitionBy.length > 0)
    refuse(data.partitionBy[0]!.at, 'Only SESSION takes PARTITION BY.');
  const intervals = INTERVALS[name]!.flatMap((parameter) => {
    const arg = given.get(parameter);
    if (arg === undefined && parameter === 'OFFSET') return [];
    return arg?.kind === 'value'
      ? [arg.value]
      : refuse(arg?.at ?? at, `${name} needs its ${parameter.toLowerCase()}. ${usage}`);
  });
  const input = bindFrom(data.input, scope);
  const binder = new ExpressionBinder(scope.with(input.fields), name);
  const { column } = binder.scope.resolve([descriptor.column]);
  const rel = windowOver(
    input.rel,
    { name, at, time: column, intervals, partitionBy: data.partitionBy.map((key) => binder.key(key)) },
    binder,
  );
  const added = Object.values(rel.bounds).map((own: ColumnRef) => ({
    name: own.name,
    table: input.fields[0]?.table,
    column: own,
  }));
  return { rel, fields: [...input.fields.filter((field) => !added.some((own) => own.name === field.name)), ...added] };
}

/** The older form: `GROUP BY TUMBLE(time, size)`. A session's partition is the rest of the GROUP BY. */
export function bindGroupWindow(
  { name, args, at }: Call,
  input: Rel,
  keys: readonly Expr[],
  binder: ExpressionBinder,
): Window {
  const [first, ...intervals] = args;
  const time = first && binder.bind(first);
  const wanted = INTERVALS[name]!.filter((each) => each !== 'OFFSET');
  if (time?.kind !== 'column' || intervals.length !== wanted.length)
    refuse(at, `Write ${name}(time, ${wanted.join(', ').toLowerCase()}).`);
  return windowOver(input, { name, at, time, intervals, partitionBy: name === 'SESSION' ? keys : [] }, binder);
}

interface WindowCall {
  readonly name: string;
  readonly at: Place;
  readonly time: ColumnRef;
  readonly intervals: readonly Expression[];
  readonly partitionBy: readonly Expr[];
}

function windowOver(input: Rel, call: WindowCall, binder: ExpressionBinder): Window {
  const { at, time, partitionBy } = call;
  const { binding } = binder.scope;
  if (!isTimestamp(time.type))
    refuse(at, `A window needs a time attribute, but ${time.name} is of type ${typeName(time.type)}.`);
  const isInstant = time.type.kind === 'TIMESTAMP_LTZ';
  const shown = (instant: Expr): Expr => (isInstant ? binding.cast(instant, TIMESTAMP, at) : instant);
  const zoneOffsetAt = (instant: number): number =>
    (evaluate(shown(constant(instant, TIMESTAMP_LTZ))) as number) - instant;
  const shape = shapeOf(call, binder, isInstant ? binding.settings.zone : 'UTC', zoneOffsetAt);
  const [start, end] = [binding.column('window_start', TIMESTAMP), binding.column('window_end', TIMESTAMP)];
  const last = binding.column('window_time', isInstant ? TIMESTAMP_LTZ : TIMESTAMP);
  return { kind: 'window', at, input, time, shape, partitionBy, bounds: { start, end, last }, shown };
}

function shapeOf(
  { name, at, intervals }: WindowCall,
  binder: ExpressionBinder,
  zone: string,
  zoneOffsetAt: (instant: number) => number,
): WindowShape {
  const [first, ...others] = intervals as [Expression, ...Expression[]];
  if (name === 'SESSION') return { kind: name, gapMs: binder.duration(first) };
  const length = binder.bind(first);
  if (length.type.kind === 'INTERVAL_MONTHS') {
    const unit =
      name === 'TUMBLE' && others.length === 0 && length.kind === 'constant'
        ? CALENDAR_UNITS.get(length.value)
        : undefined;
    return unit
      ? { kind: 'CALENDAR', unit, zone }
      : unsupported(first.at, 'This window of months', 'TUMBLE takes one month or one year, without an offset.');
  }
  const stepMs = binder.duration(first);
  const sizeMs = name === 'TUMBLE' ? stepMs : binder.duration(others.shift()!);
  const offsetMs = others[0] === undefined ? 0 : binder.duration(others[0], -Infinity);
  if (name === 'CUMULATE' && sizeMs % stepMs !== 0)
    refuse(at, 'The size of CUMULATE must be a whole number of its steps.');
  if (sizeMs / stepMs > MOST_OVERLAP)
    refuse(at, `Each row would be in more than ${MOST_OVERLAP} windows. Take longer steps.`);
  // Windows begin by the clock of the zone. That is a fixed offset, unless its clocks change by a part of a window.
  const periodMs = name === 'CUMULATE' ? sizeMs : stepMs;
  const within = (timeMs: number): number => ((timeMs % periodMs) + periodMs) % periodMs;
  const samples =
    zone === 'UTC' ? [0] : Array.from({ length: 160 }, (_, quarter) => zoneOffsetAt(Date.UTC(2000, quarter * 3)));
  const offsets = new Set(samples.map((zoneMs) => within(offsetMs - zoneMs)));
  if (offsets.size === 1) return { kind: name as 'TUMBLE', sizeMs, stepMs, offsetMs: [...offsets][0]! };
  if (name === 'TUMBLE' && sizeMs === DAY_MS && offsetMs === 0) return { kind: 'CALENDAR', unit: 'day', zone };
  return unsupported(
    at,
    `This window in ${zone}, whose clocks change,`,
    'Use TUMBLE by the day, a step that divides an hour, or a zone with a fixed offset.',
  );
}
