/** What each of the window operators stores. */

import { type CalendarUnit, periodFinder } from '../../base/periods.js';
import type { AlignedSpec, PeriodSpec, WindowSpec } from '../../contracts/windows.js';
import { LEFT } from '../../plan/logical.js';
import {
  arrayIn,
  atTime,
  type Finding,
  listViews,
  nextItem,
  type OperatorViews,
  type StateViews,
  timeText,
  type View,
} from '../../plan/state-view.js';
import { type AggregateReader, aggregateReader, readAccumulator } from '../shared/aggregate-views.js';
import { alignedWindowsOf, type Grid } from './aligned/bounds.js';
import { LISTS_SLOT, ROWS_SLOT } from './aligned/contents.js';
import type { LiveWindow } from './contents.js';
import { SEEN } from './count-window.js';
import type { StoredWindow, WindowSchema } from './schema.js';
import { SESSION_OBJECTS, type SessionObject } from './session-objects.js';
import { AGGREGATES, END, LATEST, START } from './sessions.js';

type WindowLabel = Required<Pick<Finding, 'part' | 'window'>>;
type WindowLabeller = (start: number) => WindowLabel;

export const VIEWS: OperatorViews = { operator: 'window', of: windowViews };

function windowViews(schema: WindowSchema): StateViews {
  return { views: viewsOf(schema), member: schema.layout!.member, ...(schema.settings.bloom && { key: [] }) };
}

function viewsOf({ settings, layout, part, aggregates: named = [] }: WindowSchema): View[] {
  const { window, fn, bloom } = settings;
  const { storage } = layout!;
  const spec = alignedSpecOf(window);
  const place = spec && placeIn(spec, part?.isFirst === false);
  if (storage === 'keys') return [seenView(place!, bloom !== undefined)];
  const aggregates = aggregateReader(named, part === undefined ? 'fold' : 'column');
  if (storage === 'sessions') return sessionViews(aggregates);
  const accumulated = (accumulator: unknown): unknown =>
    fn === 'reduce' ? arrayIn(accumulator)[0] : readAccumulator(aggregates, accumulator);
  const recordOf = (item: unknown): unknown => (fn === 'coGroup' ? sided(item) : item);
  if (storage === 'counts') return countViews(accumulated, recordOf);
  if (storage === 'records') return bufferedViews(place, recordOf);
  if (storage === 'accumulators') return [triggeredView(accumulated)];
  if (storage === 'lists') {
    return listViews(LISTS_SLOT, 'record', (time, item, _extra, _notes, start) => {
      const { part, window } = place!(start);
      return { part: `${part}, at ${timeText(time)}`, window, time, value: recordOf(item) };
    });
  }

  const plain = (slot: string, state: string, placeOf: WindowLabeller): View => ({
    slot,
    state,
    width: aggregates.width + Number(storage === 'rows' || storage === 'totals'),
    read: ({ namespace, columns, object }) => [
      { ...placeOf(namespace), value: fn === 'reduce' ? accumulated(object) : aggregates.read(columns, object) },
    ],
  });
  if (storage === 'totals') {
    const steps = alignedWindowsOf(spec!)!;
    const period: WindowLabeller = (start) => between(start, steps.lastClosing(start) + 1);
    return [plain(ROWS_SLOT, 'total so far', period), plain('#panes', 'pane', placeOn(steps))];
  }
  if (storage !== 'panes') return [plain(storage === 'rows' ? ROWS_SLOT : '#windows', 'window', place!)];
  return [
    plain('#panes', 'pane', placeOn(alignedWindowsOf(spec!)!.panes)),
    plain('#windows', 'part of window', place!),
  ];
}

function between(start: number, end: number): WindowLabel {
  return { part: `${timeText(start)} to ${timeText(end)}`, window: { start, end } };
}

function placeOn(grid: Grid): WindowLabeller {
  return (start) => between(start, grid.endOf(start));
}

/** After the first part, a sliding window is stored as the tumbling one that has its end. */
function placeIn(spec: WindowSpec, isLaterPart: boolean): WindowLabeller {
  const aligned = alignedWindowsOf(spec)!;
  if (spec.kind !== 'sliding' || !isLaterPart)
    return (start) => between(aligned.shownStartOf(start), aligned.endOf(start));
  return (start) => between(start + spec.everyMs - spec.sizeMs, start + spec.everyMs);
}

function sided(item: unknown): unknown {
  const [side, record] = arrayIn(item);
  return { [side === LEFT ? 'left' : 'right']: record };
}

function seenView(place: WindowLabeller, isFilter: boolean): View {
  return {
    slot: '#seen',
    state: isFilter ? 'filter' : 'seen',
    width: 0,
    read: ({ namespace, object }) => [{ ...place(namespace), value: isFilter ? object : true }],
  };
}

function sessionViews(aggregates: AggregateReader): View[] {
  const width = AGGREGATES + aggregates.width;
  const apart = Array.from({ length: aggregates.folds }, () => 'shown apart');
  const objects: View = {
    slot: SESSION_OBJECTS,
    state: 'folds and exact values',
    width: 0,
    isUnused: aggregates.folds === 0,
    read: ({ object }) => (arrayIn(object) as SessionObject[]).map(([time, value]) => ({ ...atTime(time), value })),
  };
  const numbers: View = {
    slot: '#sessions',
    state: 'window',
    width: LATEST + width,
    read({ columns, object = [] }) {
      const all = [...arrayIn(object), ...columns.slice(LATEST)] as number[];
      return Array.from({ length: all.length / width }, (_, i) => {
        const session = all.slice(i * width, (i + 1) * width);
        return { ...between(session[START]!, session[END]!), value: aggregates.read(session.slice(AGGREGATES), apart) };
      });
    },
  };
  return [numbers, objects];
}

function countViews(accumulated: (accumulator: unknown) => unknown, recordOf: (item: unknown) => unknown): View[] {
  const read: View['read'] = ({ columns, hasObject, object }) => [
    { part: 'records so far', value: columns[SEEN] },
    ...(hasObject ? [{ part: 'open', value: accumulated(object) }] : []),
  ];
  return [
    { slot: '#windows', state: 'window', width: 1, read },
    ...listViews('#records', 'record', (_stamp, item, _extra, notes) => ({
      part: nextItem(notes, '#records'),
      value: recordOf(item),
    })),
  ];
}

/** Shows a window's contents, and one more row if its trigger has state or timers. */
function triggeredView(accumulated: ((accumulator: unknown) => unknown) | undefined): View {
  return {
    slot: '#windows',
    state: 'window',
    width: 1,
    read: ({ object, extra }, notes) =>
      (arrayIn(object) as readonly LiveWindow[]).flatMap(({ start, end, contents, trigger, timers }) => {
        const { part, window } = between(start, end);
        if (accumulated === undefined && extra.length === 0) {
          for (const list of contents ?? []) Object.assign(notes, { [`start ${list}`]: start, [`end ${list}`]: end });
        }
        const value = contents === undefined ? 'empty' : accumulated ? accumulated(contents) : 'holds records';
        const rows: Finding[] = [{ part, window, value }];
        // Every window has a timer at its end, so that one is not shown.
        const own = timers.filter((at) => at !== end - 1).map(timeText);
        if (trigger === undefined && own.length === 0) return rows;
        return [...rows, { part: `${part}, trigger`, window, value: { state: trigger, timers: own } }];
      }),
  };
}

/** An aligned window's list has the window's start in its key. A session's list is found through the session's row. */
function bufferedViews(place: WindowLabeller | undefined, recordOf: (item: unknown) => unknown): View[] {
  const records = listViews('#records', 'record', (time, item, [first], notes) => {
    const [start, end] = [notes[`start ${first}`], notes[`end ${first}`]];
    const placed = place?.(first as number) ?? (start === undefined ? undefined : between(start, end!));
    const part = [placed?.part, `at ${timeText(time)}`].filter(Boolean).join(', ');
    return { part, window: placed?.window, time, value: recordOf(item) };
  });
  return [triggeredView(undefined), ...records];
}

/** Returns undefined for sessions and count windows, which have no fixed bounds. */
function alignedSpecOf(window: StoredWindow): AlignedSpec | undefined {
  if (window.kind === 'cumulative')
    return {
      ...window,
      period: alignedSpecOf(window.period) as PeriodSpec,
      step: alignedSpecOf(window.step) as PeriodSpec,
    };
  if (window.kind !== 'calendar') return window.kind === 'tumbling' || window.kind === 'sliding' ? window : undefined;
  let find: ReturnType<typeof periodFinder> | undefined;
  // The finder is made lazily, since it loads Temporal, which listing the steps does not need.
  const periodOf: NonNullable<typeof find> = (time) => {
    find ??= periodFinder(window.unit as CalendarUnit, window.zone);
    return find(time);
  };
  return { ...window, start: (time) => periodOf(time).start, end: (time) => periodOf(time).end };
}
