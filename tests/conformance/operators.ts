/** Each operator of a case, said in Millrace's public API. */
import {
  count,
  countWindow,
  type Duration,
  type Emit,
  type Evictor,
  evictors,
  type Keyed,
  max,
  type Stream,
  session,
  sliding,
  sum,
  timer,
  triggers,
  tumbling,
  valueState,
  type Window,
  type Windowed,
  type WindowOptions,
} from 'millrace';
import type {
  Element,
  EvictorShape,
  FunctionName,
  IntervalJoinOperator,
  Operator,
  ProcessOperator,
  Row,
  SharedWindowOperator,
  TriggerShape,
  WindowOperator,
  WindowShape,
} from './case.js';

type ByKey = Keyed<Element, readonly ['key']>;

/** An operator with one input reads only `left`. */
export function resultsOf(operator: Operator, left: Stream<Element>, right: () => Stream<Element>): Stream<Row> {
  switch (operator.type) {
    case 'window':
      return timeWindow(operator, left.keyBy('key'));
    case 'countWindow': {
      const windowed = left.keyBy('key').window(countWindow(operator.size, { every: operator.slide || operator.size }));
      return applied(operator.function, windowed, { isSorted: false, dropsFinal: false, boundsOf: () => ({}) });
    }
    case 'process':
      return processed(operator, left.keyBy('key'));
    case 'coProcess':
      return processed(operator, left.union(right()).keyBy('key'));
    case 'intervalJoin':
      return intervalJoin(operator, left.keyBy('key'), right().keyBy('key'));
    case 'windowJoin':
    case 'coGroup':
      return sharedWindow(operator, left.keyBy('key'), right().keyBy('key'));
    default:
      throw new Error(`No such operator: ${JSON.stringify(operator)}`);
  }
}

function timeWindow(operator: WindowOperator, keyed: ByKey): Stream<Row> {
  const { window, trigger, evictor, allowedLateness = 0 } = operator;
  const windowed = keyed.window(windowOf(window), {
    lateness: duration(allowedLateness),
    trigger: trigger && triggerOf(trigger),
    evict: evictor && evictorOf(evictor),
  });
  return applied(operator.function, windowed, {
    isSorted: window.type === 'session',
    dropsFinal: allowedLateness > 0 || trigger?.type === 'count',
    boundsOf: ({ start, end }) => ({ start, end }),
  }).process('stamp', { onRecord: stamp });
}

interface Presentation {
  readonly isSorted: boolean;
  /** Millrace ends each aggregate with a `final` row. Flink has that row only if its trigger fires just then. */
  readonly dropsFinal: boolean;
  boundsOf(window: { start: number; end: number }): Row;
}

function applied(
  name: FunctionName,
  windowed: Windowed<Element, readonly ['key']>,
  { isSorted, dropsFinal, boundsOf }: Presentation,
): Stream<Row> {
  switch (name) {
    case 'reduce':
      return windowed.reduce(
        'window',
        (a, b) => ({ ...a, value: a.value + b.value }),
        ({ value }, window): Row[] => [{ key: window.key, ...boundsOf(window), sum: value }],
      );
    case 'aggregate':
      return windowed
        .aggregate('window', { count: count(), sum: sum('value'), max: max('value') })
        .filter((row) => !(dropsFinal && row.final))
        .map((row): Row => ({ key: row.key, ...boundsOf(row), count: row.count, sum: row.sum, max: row.max }));
    case 'process':
      return windowed.process('window', (records, window): Row[] => [
        { key: window.key, ...boundsOf(window), values: valuesOf(records, isSorted) },
      ]);
  }
}

function processed({ onTimer = {} }: ProcessOperator, keyed: ByKey): Stream<Row> {
  return keyed.process('process', {
    // A timer that is tagged by its time is Flink's: one for each key and time.
    state: { calls: valueState<number>(), firings: valueState<number>(), timers: timer<number>() },
    onRecord(element, { key, state, time, watermark }, emit: Emit<Row>) {
      const call = (state.calls.get() ?? 0) + 1;
      state.calls.set(call);
      for (const at of element.register ?? []) state.timers.set(at, at);
      for (const at of element.delete ?? []) state.timers.clear(at);
      emit({ ...key, on: 'element', call, watermark: named(watermark), value: element.value, ts: time });
    },
    onTimer({ at }, { key, state, time, watermark }, emit) {
      const call = (state.calls.get() ?? 0) + 1;
      const firing = (state.firings.get() ?? 0) + 1;
      state.calls.set(call);
      state.firings.set(firing);
      const next = at + (onTimer.register ?? 0);
      if (firing <= (onTimer.limit ?? 0)) state.timers.set(next, next);
      if (onTimer.delete !== undefined) state.timers.clear(at + onTimer.delete);
      emit({ ...key, on: 'timer', call, watermark: named(watermark), ts: time });
    },
  });
}

function intervalJoin(operator: IntervalJoinOperator, left: ByKey, right: ByKey): Stream<Row> {
  const { lower = 0, upper = 0, lowerExclusive, upperExclusive } = operator;
  const from = duration(lowerExclusive ? lower + 1 : lower);
  const to = duration(upperExclusive ? upper - 1 : upper);
  return left.intervalJoin('join', right, { from, to }, pair).process('stamp', { onRecord: stamp });
}

function sharedWindow(operator: SharedWindowOperator, left: ByKey, right: ByKey): Stream<Row> {
  const window = windowOf(operator.window);
  const options = { lateness: duration(operator.allowedLateness) };
  const isSorted = operator.window.type === 'session';
  const group = (lefts: Iterable<Element>, rights: Iterable<Element>, { key }: { key: string }): Row[] => [
    { key, left: valuesOf(lefts, isSorted), right: valuesOf(rights, isSorted) },
  ];
  const rows =
    operator.type === 'windowJoin'
      ? left.windowJoin('join', right, window, pair, options)
      : left.coGroup('join', right, window, group, options);
  return rows.process('stamp', { onRecord: stamp });
}

function windowOf(shape: WindowShape): Window<Element> {
  switch (shape.type) {
    case 'tumbling':
      return tumbling(duration(shape.size), { offset: duration(shape.offset) });
    case 'sliding':
      return sliding(duration(shape.size), { every: duration(shape.slide), offset: duration(shape.offset) });
    case 'session':
      return session<Element>(shape.gap === 'dynamic' ? (element) => element.gap ?? 0 : duration(shape.gap));
  }
}

function triggerOf(shape: TriggerShape): WindowOptions<Element>['trigger'] {
  if (shape.type === 'eventTime') return shape.purging ? triggers.purging(triggers.eventTime()) : triggers.eventTime();
  const trigger = shape.type === 'count' ? triggers.count(shape.count) : triggers.continuous(duration(shape.interval));
  return shape.purging ? triggers.purging(trigger) : trigger;
}

function evictorOf(shape: EvictorShape): Evictor {
  const options = { after: shape.after ?? false };
  return shape.type === 'count' ? evictors.count(shape.count, options) : evictors.time(duration(shape.size), options);
}

/** Reports the time that the engine gave a result, so that this is compared too. */
function stamp(row: Row, { time }: { time: number }, emit: Emit<Row>): undefined {
  emit({ ...row, ts: time });
}

function pair(left: Element, right: Element): Row {
  return { key: left.key, left: left.value, right: right.value };
}

function valuesOf(elements: Iterable<Element>, isSorted: boolean): number[] {
  const values = Array.from(elements, (element) => element.value);
  return isSorted ? values.sort((a, b) => a - b) : values;
}

function duration(lengthMs = 0): Duration {
  return `${lengthMs}ms`;
}

function named(watermark: number): number | 'min' | 'max' {
  if (Number.isFinite(watermark)) return watermark;
  return watermark > 0 ? 'max' : 'min';
}
