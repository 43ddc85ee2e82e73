/** Lowers a window function that no GROUP BY takes in: it gives each row once for each of its windows. */
import { calendar } from '../../api/calendar.js';
import { cumulative, type Window as EngineWindow, session, sliding, tumbling } from '../../api/windows.js';
import type { AlignedSpec } from '../../contracts/windows.js';
import { alignedWindowsOf } from '../../operators/window/aligned/bounds.js';
import { type ColumnRef, type Expr, strict, strictCall } from '../expressions/expr.js';
import { arrayOf, hasColumn } from '../expressions/tools.js';
import type { Stateless, Window, WindowShape } from '../plan/relations.js';
import { timeOf, traitsOf } from '../plan/traits.js';
import { INT, type Row } from '../types.js';
import { fieldIn, Layout, type Read } from './layout.js';
import type { Lowering, Rows } from './lowering.js';
import { keyed, retimed } from './steps.js';

/** Rows that are in windows have their window's last instant as their time, so each of these has one window's rows. */
export const OWN_WINDOWS: EngineWindow = tumbling('1ms');

export function engineWindowOf(shape: WindowShape): EngineWindow {
  if (shape.kind === 'SESSION') return session(`${shape.gapMs}ms`);
  if (shape.kind === 'CALENDAR') return calendar(shape.unit, shape.zone);
  const [size, every, offset] = [`${shape.sizeMs}ms`, `${shape.stepMs}ms`, `${shape.offsetMs}ms`] as const;
  if (shape.kind === 'HOP') return sliding(size, { every, offset });
  return shape.kind === 'TUMBLE' ? tumbling(size, { offset }) : cumulative(tumbling(size, { offset }), { every });
}

/** The values of the window's columns, given its first instant and the one after its last. */
function boundsOf({ bounds, shown }: Window, start: Expr, end: Expr): [ColumnRef, Expr][] {
  return [
    [bounds.start, shown(start)],
    [bounds.end, shown(end)],
    [bounds.last, strict('LAST INSTANT', [end], bounds.last.type, ([own]) => `${own} - 1`)],
  ];
}

/** Reads the window's columns from the fields `start` and `end`, as the engine's windows give them. */
export function readOfBounds(rel: Window, otherwise: Read): Read {
  const [start, end] = ['start', 'end'].map((name): Expr => ({ ...rel.time, name }));
  const values = boundsOf(rel, start!, end!);
  return (row, column, code) => {
    const value = values.find(([own]) => own.id === column.id)?.[1];
    return value === undefined ? otherwise(row, column, code) : code.of(value, ({ name }) => fieldIn(row, name));
  };
}

export function lowerWindow(rel: Window, lowering: Lowering): Rows {
  const { input, time, shape, bounds, at } = rel;
  const attribute = traitsOf(rel).isChanging ? undefined : timeOf(input, time);
  if (shape.kind === 'SESSION') {
    const layout = new Layout(lowering.carried(rel, input));
    const key = layout.addKey(rel.partitionBy);
    const stream = keyed(lowering.project(input, layout.fields, { time }), key)
      .window(engineWindowOf(shape), { clock: attribute!.clock })
      .process(lowering.idFor('sessions'), function* (rows, { start, end }): Generator<Row> {
        for (const row of rows) yield { ...row, start, end };
      });
    return { stream, read: readOfBounds(rel, layout.read) };
  }
  const aligned = alignedWindowsOf(engineWindowOf(shape) as unknown as AlignedSpec)!;
  const windowsOf = (instant: number): number[][] =>
    aligned.startsOf(instant).map((id) => [aligned.shownStartOf(id), aligned.endOf(id)]);
  // No column of the plan has so high an id.
  const pair: ColumnRef = { kind: 'column', id: Number.MAX_SAFE_INTEGER, name: 'window', type: arrayOf(time.type) };
  const ordinal: ColumnRef = { ...pair, id: pair.id - 1, type: INT };
  const [start, end] = [0, 1].map((i) => strict(`ITEM ${i}`, [pair], time.type, ([own]) => `${own}[${i}]`));
  const onward: Stateless[] = [
    {
      kind: 'unnest',
      at,
      input,
      value: strictCall('WINDOWS', [time], arrayOf(pair.type), windowsOf),
      column: pair,
      ordinal,
      isOuter: false,
    },
    ...boundsOf(rel, start!, end!).map(([column, value]): Stateless => ({ kind: 'extend', at, input, column, value })),
  ];
  const needed = lowering.needs.of(rel);
  const layout = new Layout(
    attribute?.clock !== 'event' || hasColumn(needed, bounds.last) ? needed : [...needed, bounds.last],
  );
  const stream = lowering.project(input, layout.fields, { onward });
  if (attribute?.clock !== 'event') return { stream, read: layout.read };
  return {
    stream: retimed(stream, lowering.idFor('time'), layout.add(bounds.last), attribute.lagMs),
    read: layout.read,
  };
}
