/** A table's rows, and what it keeps beside them. */

import type { Meaning } from '../../checkpoint/stored/version-2.js';
import { EXPIRY_COLUMNS } from '../../state/timers/expiry.js';
import { membersView } from '../process/views.js';
import { aggregateReader, listViews, type View } from '../../plan/state-view.js';
import { timeText } from '../../checkpoint/inspect/words.js';

export function tableViews(meaning: Extract<Meaning, { kind: 'table' }>, slots: readonly string[]): View[] {
  const slot = slots.find((name) => /^#rows(?: \(\w+ ttl\))?$/.test(name)) ?? '#rows';
  const aggregates = meaning.aggregates && aggregateReader(meaning.aggregates, 'column');
  const mergeWidth = aggregates ? aggregates.width + 1 : Number(meaning.hasSequence);
  const expiryAt = mergeWidth + Number(meaning.spreadBy < meaning.key.length);
  const rows: View = {
    slot,
    state: 'row',
    width: expiryAt + (slot === '#rows' ? 0 : EXPIRY_COLUMNS),
    read({ columns, hasObject, object }) {
      // An entry may outlive its row, for the sake of its sequence number or its history.
      if (aggregates ? columns[aggregates.width] === 0 : !hasObject) return [];
      return [{ value: aggregates ? aggregates.read(columns, object) : object, expiresAt: columns[expiryAt] }];
    },
  };
  const members = (meaning.aggregates ?? []).flatMap(([name, kind], number) =>
    kind === 'distinct' ? [membersView(`aggregate ${number}`, name, meaning.grouped === undefined ? 0 : 1)] : [],
  );
  const history = listViews('#history', 'former row', (time, before) => ({
    part: `until ${timeText(time)}`,
    time,
    value: before ?? null,
  }));
  return [rows, ...members, ...history];
}
