/** The states that a `process` declares. */

import type { Scalar } from '../../data/stored/key.js';
import {
  arrayIn,
  type Entry,
  listViews,
  nextItem,
  type OperatorViews,
  type StateViews,
  scalarText,
  timeText,
  type View,
  waitingViews,
} from '../../plan/state-view.js';
import type { Schema, StateSchema } from '../../plan/stored/schema.js';
import { FLOOR, WIDTH as HEAD_WIDTH } from '../../state/collections/chunked-lists.js';
import { CLEARED_THROUGH, LINK } from '../../state/collections/large-maps.js';
import { EXPIRY_COLUMNS } from '../../state/timers/expiry.js';
import { DUE_AT } from '../../state/timers/timer-state.js';
import { aggregateReader, membersView, readAccumulator } from '../shared/aggregate-views.js';

export const VIEWS: OperatorViews = { operator: 'process', of: processViews };

function processViews({ key, states }: Schema): StateViews {
  return { views: [...states!.flatMap((state) => viewsOf(state, key.length > 0)), ...waitingViews()] };
}

function viewsOf({ name: state, kind, form, ttl, slots }: StateSchema, hasKey: boolean): View[] {
  const [slot, hasTtl] = [slots[0]!, ttl !== undefined];
  if (kind === 'timer') return [timerView(slot, state, form)];
  if (!hasKey) return listViews(slot, state, (place, value) => ({ part: `item ${place + 1} of a worker`, value }));
  if (kind === 'list') return keyedListViews(slot, state, hasTtl);

  if (kind === 'map') return mapViews(slot, state, hasTtl);
  const view = (read: EntryReader): View => entryView(slot, state, hasTtl, read);
  const value = view(({ hasObject, object, columns }) => ({ value: hasObject ? object : columns[0] }));
  if (kind !== 'aggregating') return [value];
  if (form === 'distinct') return [value, membersView(slot, state, 0)];
  const aggregates = aggregateReader([['value', form]], 'fold');
  return [view(({ object }) => ({ value: readAccumulator(aggregates, object).value }))];
}

type EntryReader = (entry: Entry) => { part?: string; value: unknown };

function entryView(slot: string, state: string, hasTtl: boolean, read: EntryReader): View {
  const width = hasTtl ? 1 + EXPIRY_COLUMNS : 1;
  return { slot, state, width, read: (entry) => [{ ...read(entry), expiresAt: entry.columns[1] }] };
}

export function mapViews(slot: string, state: string, hasTtl: boolean): View[] {
  const large = entryView(slot, state, hasTtl, ({ extra, object }) => ({ part: scalarText(extra[0]!), value: object }));
  return [smallMapView(slot, state, hasTtl), ...largeMapViews(large)];
}

function smallMapView(slot: string, state: string, hasTtl: boolean): View {
  const [, items] = listViews(slot, state, (stamp, entry) => {
    const [name, value] = arrayIn(entry);
    return { part: scalarText(name as Scalar), value, expiresAt: hasTtl ? stamp : undefined };
  });
  return { ...items!, slot: `#entries of ${slot}`, width: 1 };
}

/** What has been cleared from a map is hidden until cleaning removes it. */
function largeMapViews(entries: View): View[] {
  const slot = `#cleared of ${entries.slot}`;
  const noteCleared: View['read'] = ({ columns }, notes) => {
    notes[slot] = columns[CLEARED_THROUGH]!;
    return [];
  };
  const read: View['read'] = (entry, notes) =>
    entry.columns[LINK]! > (notes[slot] ?? 0) ? entries.read(entry, notes) : [];
  return [
    { slot, state: entries.state, width: 2, read: noteCleared },
    { ...entries, read },
  ];
}

function timerView(slot: string, state: string, clock: string): View {
  return {
    slot,
    state,
    width: 2,
    read({ extra: [tag], columns }) {
      const time = columns[DUE_AT]!;
      const part = tag === undefined ? undefined : scalarText(tag);
      return [{ part, time, value: { firesAt: timeText(time), clock } }];
    },
  };
}

/** A read that refreshes the TTL only raises the list's floor, so that is noted before any item. */
function keyedListViews(slot: string, state: string, hasTtl: boolean): View[] {
  const floor = `floor of ${slot}`;
  const items = listViews(slot, state, (stamp, value, _extra, notes) => ({
    part: nextItem(notes, slot),
    value,
    expiresAt: hasTtl ? Math.max(stamp, notes[floor] ?? -Infinity) : undefined,
  }));
  const noteFloor: View['read'] = ({ columns }, notes) => {
    if (Number.isFinite(columns[FLOOR])) notes[floor] = columns[FLOOR]!;
    return [];
  };
  return hasTtl ? [{ slot, state, width: HEAD_WIDTH, last: -Infinity, read: noteFloor }, ...items] : items;
}
