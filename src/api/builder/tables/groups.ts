/** What follows a table's `groupBy` or `window`. */

import { checkOptions } from '../../../base/check.js';
import type { AlignedSpec } from '../../../contracts/windows.js';
import { retractable } from '../../../operators/table/merges/group-aggregates.js';
import type { GroupSpec } from '../../../operators/table/step.js';
import { checkAccessor, checkKind } from '../../check.js';
import { checkColumns } from '../columns.js';
import type { KeySpecs } from '../keys.js';
import { withUsage } from '../usage.js';
import type { TableBuilder } from './table.js';

export interface GroupsBuilder {
  aggregate(id: string, columns: object, options?: object): TableBuilder;
  window?(window: unknown, options: { time?: unknown }): GroupsBuilder;
}

/** `add` makes the table. It is given a function, so that errors are attributed to the step. */
export function groupsBuilder(
  keys: KeySpecs,
  add: (id: string, spec: () => GroupSpec, options: object) => TableBuilder,
  window?: () => GroupSpec['window'],
): GroupsBuilder {
  const aggregate: GroupsBuilder['aggregate'] = (id, columns, options = {}) =>
    add(
      id,
      () => ({ kind: 'groupBy', keys, window: window?.(), columns: retractable(checkColumns(columns)) }),
      options,
    );
  if (window !== undefined) return withUsage({ aggregate }, 'windowedGroups');
  return withUsage(
    {
      aggregate,
      window: (spec, options) => groupsBuilder(keys, add, () => windowOf(spec, options)),
    } satisfies GroupsBuilder,
    'groups',
  );
}

function windowOf(window: unknown, options: { time?: unknown }): GroupSpec['window'] {
  const kinds = ['tumbling', 'sliding', 'calendar', 'cumulative'];
  const spec = checkKind<AlignedSpec>(
    "A table's window",
    window,
    kinds,
    'a tumbling, sliding, calendar or cumulative one',
  );
  checkOptions("A table's window", options ?? {}, ['time']);
  return { spec, time: checkAccessor("The `time` of a table's window", options?.time) };
}
