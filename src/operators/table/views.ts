/** A table's rows, and what it keeps beside them. */

import {
  arrayIn,
  listViews,
  type OperatorViews,
  type StateViews,
  timeText,
  type View,
  waitingViews,
} from '../../plan/state-view.js';
import type { Schema } from '../../plan/stored/schema.js';
import { EXPIRY_COLUMNS } from '../../state/timers/expiry.js';
import { aggregateReader, membersView } from '../shared/aggregate-views.js';
import type { TableLayout, TableSettings } from './step.js';
import { rowsSlotOf } from './stored-rows.js';

export const VIEWS: OperatorViews = { operator: 'table', of: tableViews };

function tableViews(schema: Schema<TableSettings, TableLayout>): StateViews {
  const { settings, layout, key, spreadBy, aggregates: named } = schema;
  const slot = rowsSlotOf(layout!.ttl);
  const aggregates = named && aggregateReader(named, 'column');
  const mergeWidth = aggregates
    ? aggregates.width + 1
    : Number(['latest by sequence', 'join'].includes(settings.merge));
  const expiryAt = mergeWidth + Number(spreadBy < key.length);
  const rows: View = {
    slot,
    state: 'row',
    width: expiryAt + (layout!.ttl === undefined ? 0 : EXPIRY_COLUMNS),
    read({ columns, hasObject, object }) {
      // An entry may outlive its row, for the sake of its sequence number or its history.
      if (aggregates ? columns[aggregates.width] === 0 : !hasObject) return [];
      const row = settings.merge === 'join' ? arrayIn(object).at(-1) : object;
      return [{ value: aggregates ? aggregates.read(columns, object) : row, expiresAt: columns[expiryAt] }];
    },
  };
  const members = (named ?? []).flatMap(([name, kind], number) =>
    kind === 'distinct' ? [membersView(`aggregate ${number}`, name, settings.merge === 'groupBy' ? 1 : 0)] : [],
  );
  const history = listViews('#history', 'former row', (time, before) => ({
    part: `until ${timeText(time)}`,
    time,
    value: before ?? null,
  }));
  const isUnused = !layout!.keepsHistory;
  return { views: [rows, ...members, ...history.map((view) => ({ ...view, isUnused })), ...waitingViews()] };
}
