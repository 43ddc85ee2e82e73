/** Adds to a job the steps that the builder has no public method for. */
import type { Aggregator } from '../../api/aggregates/aggregators.js';
import { checkColumns } from '../../api/builder/columns.js';
import { StreamBuilder } from '../../api/builder/stream.js';
import { TableBuilder } from '../../api/builder/tables/table.js';
import { checkTimed } from '../../api/check.js';
import type { Keyed, Stream } from '../../api/stream.js';
import type { Table } from '../../api/table.js';
import { generate } from '../../base/generate.js';
import { RETIME, type RetimeStep } from '../../operators/retime/descriptor.js';
import { retractable } from '../../operators/table/merges/group-aggregates.js';
import { regrouperOf } from '../../operators/table/regroup.js';
import type { GroupSpec } from '../../operators/table/step.js';
import { LEFT, type OperatorStep, RIGHT, type Route, type StatelessStep } from '../../plan/logical.js';
import type { RowUpdate } from '../contracts.js';
import type { Row } from '../types.js';
import { fieldIn, objectOf, type Projection } from './layout.js';

export type Records = Stream<Row>;
export type AnyTable = Table<Row, readonly string[]>;
export type Aggregates = Record<string, Aggregator<Row, unknown>>;

const builderOf = (stream: Records): StreamBuilder => stream as unknown as StreamBuilder;
const recordsOf = (builder: StreamBuilder): Records => builder as unknown as Records;

/** SQL's own functions change no record, so they need no copy of one that another step reads too. */
export function through(
  stream: Records,
  kind: StatelessStep['kind'],
  name: string,
  fn: (record: never) => unknown,
): Records {
  return recordsOf(StreamBuilder.through(builderOf(stream), { kind, name, fn: fn as StatelessStep['fn'] }));
}

export function keyed(stream: Records, key: readonly string[]): Keyed<Row, readonly string[]> {
  return builderOf(stream).keyBy(...key) as unknown as Keyed<Row, readonly string[]>;
}

export function updatesOf(table: AnyTable): Records {
  return recordsOf(TableBuilder.changesOf(table as unknown as TableBuilder));
}

export function mergedUpdatesOf(table: AnyTable): Records {
  TableBuilder.stepOf(table as unknown as TableBuilder).mergesChanges = true;
  return updatesOf(table);
}

const isPresent = (record: unknown): boolean => record !== undefined;

export function projected(stream: Records, name: string, { isMany, mayDrop, apply }: Projection): Records {
  const mapped = through(stream, isMany ? 'flatMap' : 'map', name, apply);
  return mayDrop && !isMany ? through(mapped, 'filter', name, isPresent) : mapped;
}

/** Projects both rows of each update, and drops those that then change nothing. */
export function projectedUpdates(
  stream: Records,
  name: string,
  { isMany, apply }: Projection,
  fields: readonly string[],
): Records {
  if (isMany) {
    const all = (row: Row | undefined): Row[] => (row === undefined ? [] : (apply(row) as Row[]));
    return through(stream, 'flatMap', name, (update: RowUpdate): RowUpdate[] => {
      const [old, now] = [all(update.before), all(update.after)];
      return Array.from({ length: Math.max(old.length, now.length) }, (_, i) => ({ before: old[i], after: now[i] }));
    });
  }
  const project = generate<Projection['apply']>(
    { apply },
    `return (update) => {
      const before = update.before === undefined ? undefined : apply(update.before);
      const after = update.after === undefined ? undefined : apply(update.after);
      return before === after || (before !== undefined && after !== undefined && ${areEqual(fields)}) ? undefined : { before, after };
    };`,
  );
  return projected(stream, name, { isMany: false, mayDrop: true, apply: project });
}

function areEqual(fields: readonly string[]): string {
  return fields.map((name) => `${fieldIn('before', name)} === ${fieldIn('after', name)}`).join(' && ') || 'true';
}

/** Puts the rows' key beside them. An update that changes the key becomes a deletion and an insertion. */
export function withKey(
  updates: Records,
  name: string,
  key: readonly string[],
  more: readonly (readonly [string, string])[] = [],
): Records {
  const record = objectOf([
    ...key.map((field) => [field, fieldIn('row', field)] as const),
    ...more,
    ['before', 'before'],
    ['after', 'after'],
  ]);
  const split = generate<Projection['apply']>(
    {},
    `const keyed = (row, before, after) => (${record});
    return ({ before, after }) =>
      before === undefined || after === undefined || (${areEqual(key)})
        ? [keyed(after ?? before, before, after)]
        : [keyed(before, before, undefined), keyed(after, undefined, after)];`,
  );
  return through(updates, 'flatMap', name, split);
}

/** `right` is the second input of a step that has two. */
export function addStep<Step extends OperatorStep>(
  step: Omit<Step, 'kind' | 'inputs'>,
  left: Records,
  right?: Records,
): Records {
  const routes = (stream: Records | undefined, side: number): Route[] =>
    stream === undefined ? [] : StreamBuilder.routesOf(builderOf(stream)).map((route) => ({ ...route, side }));
  const draft = StreamBuilder.draftOf(builderOf(left));
  const added = draft.add(step.id, () => {
    const whole = {
      kind: 'keyed',
      ...step,
      inputs: [...routes(left, LEFT), ...routes(right, RIGHT)],
    } as unknown as Step;
    const { waitsForWatermark, expiresByWatermark } = whole.type.describe(whole, []).time ?? {};
    if (waitsForWatermark || expiresByWatermark) checkTimed('This step', whole);
    return whole;
  });
  return recordsOf(StreamBuilder.after(draft, added));
}

/** Makes a field the records' event time, and holds the watermark back by `lagMs`. */
export function retimed(stream: Records, id: string, time: string, lagMs: number): Records {
  return addStep<RetimeStep>({ type: RETIME, id, key: [], time, disorderMs: lagMs }, stream);
}

/** A table's `groupBy`, of updates that come from no table. */
export function groupsOfUpdates(
  updates: Records,
  id: string,
  key: readonly string[],
  aggregates: Aggregates,
): AnyTable {
  const draft = StreamBuilder.draftOf(builderOf(updates));
  const table = new TableBuilder(draft, id, { spreadBy: key.length }, () => {
    const merge: GroupSpec = {
      kind: 'groupBy',
      keys: key.map((name) => [name, name]),
      columns: retractable(checkColumns(aggregates)),
      isOfChanges: true,
    };
    return {
      inputs: { inputs: StreamBuilder.routesOf(builderOf(through(updates, 'flatMap', id, regrouperOf(merge)))), key },
      merge,
    };
  });
  return table as unknown as AnyTable;
}
