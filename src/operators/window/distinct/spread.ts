/**
 * Splits a window with a `distinct` into several steps, so that one key's members are spread over all the workers.
 *
 *     records -> by key and member: is it new in its window? -> by key: the window, which sums those flags
 *
 * Each `distinct` has a step of the first kind. The other aggregates' inputs travel along, so that the window still
 * sees each record once. Overlapping windows are flagged one by one, and reach it as tumbling ones with the same ends.
 */

import { isAligned } from '../../../contracts/windows.js';
import { KeyReader } from '../../../data/stored/key.js';
import type { Partitioning } from '../../../plan/descriptor.js';
import { LEFT } from '../../../plan/logical.js';
import { accessorOf, isExactDistinct, memberOf } from '../../shared/aggregates.js';
import { columnsOf, firesOnce, type MemberFlagSpec, type WindowFunction, type WindowStep } from '../step.js';
import { afterFlagging, compileFlagger } from './member-flags.js';

type Aggregate = Extract<WindowFunction, { kind: 'aggregate' }>;

/** A part's id is the window's id, then this separator, then the name of an aggregate. */
export const PART_OF = ' #distinct ';

/** Returns the steps that replace the declared one, or only that step if it cannot be split. */
export function withSpreadDistinct(declared: WindowStep): WindowStep[] {
  const names = Object.entries(columnsOf(declared)).flatMap(([name, column]) =>
    isExactDistinct(column) ? [name] : [],
  );
  if (names.length === 0 || !canSpread(declared)) return [declared];
  const countsOnlyMembers = names.length === Object.keys(columnsOf(declared)).length && declared.latenessMs === 0;
  const parts: WindowStep[] = [];
  let { inputs, window } = declared;
  let columns = columnsOf(declared);
  for (const column of names) {
    const memberFlag = { columns, column, dropsRepeats: countsOnlyMembers && column === names.at(-1) };
    const id = declared.id + PART_OF + column;
    const from: WindowStep = {
      ...declared,
      partOf: declared,
      id,
      inputs,
      window,
      fn: { kind: 'first', memberFlag },
      trigger: undefined,
    };
    parts.push(from);
    inputs = [{ from, through: [], side: LEFT }];
    columns = afterFlagging(columns, column);
    if (window.kind === 'sliding') {
      const { sizeMs, everyMs, offsetMs } = window;
      window = { kind: 'tumbling', sizeMs: everyMs, offsetMs: (offsetMs + sizeMs) % everyMs };
    }
  }
  return [
    ...parts,
    { ...declared, partOf: declared, inputs, window, fn: { kind: 'aggregate', columns, finish: finishOf(declared) } },
  ];
}

/** A part's key ends with the member, which may come from a user's function. */
export function partitioningByMember({ key: fields }: WindowStep, memberFlag: MemberFlagSpec): Partitioning {
  const spec = memberFlag.columns[memberFlag.column]!;
  const of = accessorOf(spec)!;
  // A record that the filter skips may have anything as its member.
  const filtered = (record: unknown): unknown =>
    spec.where!(record) ? (typeof of === 'string' ? (record as Record<string, unknown>)[of] : of(record)) : undefined;
  const member = spec.where === undefined ? of : filtered;
  return {
    keys: (key) => new KeyReader(fields, { key, member }),
    checkBeforeKey: () => compileFlagger(fields, memberFlag).check,
  };
}

/** A step can be split if its windows are aligned, and nothing depends on the order of records or evicts any. */
function canSpread(step: WindowStep): boolean {
  const { window, clock, trigger, evictor } = step;
  const isOrderless = Object.values(columnsOf(step)).every((column) => column.kind !== 'fold' || memberOf(column));
  if (!isAligned(window) || window.kind === 'cumulative' || clock === 'wall' || !isOrderless) return false;
  return window.kind === 'sliding' ? firesOnce(step) : evictor === undefined && (trigger?.kind ?? 'early') === 'early';
}

function finishOf({ window, fn }: WindowStep): Aggregate['finish'] {
  const { finish } = fn as Aggregate;
  if (window.kind !== 'sliding') return finish;
  const widened = (bounded: unknown): unknown => ({
    ...(bounded as object),
    start: (bounded as { end: number }).end - window.sizeMs,
  });
  return (row, bounds) => (finish === undefined ? [widened(row)] : finish(widened(row), widened(bounds)));
}
