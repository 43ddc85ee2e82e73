/** Reads a checkpoint's state without the job's code. */
import { MillraceError, show } from '../../base/errors.js';
import type { FileStore } from '../../objects/store.js';
import { Merger, type Overflow } from '../store/merge.js';
import { type Manifest, storedBytesOf } from '../stored/manifest.js';
import { SegmentReader } from '../stored/segment.js';
import { type KeyedSnapshot, segmentsFor, snapshotOf } from '../stored/snapshot.js';
import { comparePlaces, cursorText, type PageCursor, parseCursor, startOfGroup } from './cursor.js';
import { layoutOf } from './layout.js';
import { type RowOptions, rowsOf } from './rows.js';
import { Selection } from './selection.js';
import { splitText } from './split-text.js';
import { TypedKey } from './typed-key.js';
import type { StateOverview, StatePage, StateQuery, StateRow } from './types.js';

/** A page ends with the key group that takes what it has read past this size. */
const PAGE_READ_BYTES = 4 * 1024 * 1024;
const MAX_PAGE_ROWS = 20_000;
/** Decoding a larger value could exhaust the heap of a running job's storage thread. */
const MAX_VALUE_BYTES = 1024 * 1024;

export function overviewOf(manifest: Manifest): StateOverview {
  const { checkpoint, isSavepoint = false, isFinished } = manifest;
  const steps = manifest.steps
    .filter((step) => step.kind === 'keyed')
    .map((step) => {
      const { description, key, states } = layoutOf(step);
      return { id: step.id, description, key, states, sizeBytes: storedBytesOf([step]) };
    })
    .filter(({ states }) => states.length > 0);
  const sources = manifest.steps
    .filter((step) => step.kind === 'source')
    .map(({ id, splits }) => ({
      id,
      splits: splits.map((split) => ({ ...splitText(split), watermark: split.watermark, isDone: split.isDone })),
    }));
  const inFlightBytes = storedBytesOf(manifest.steps.filter(({ kind }) => kind === 'input'));
  // Actors report in any order, and a list that is shown again must not jump about.
  const byId = (a: { id: string }, b: { id: string }): number => (a.id < b.id ? -1 : 1);
  return { checkpoint, isSavepoint, isFinished, inFlightBytes, steps: steps.sort(byId), sources: sources.sort(byId) };
}

/** Reads one page, in key-group order, with each key's rows together. `after` may come from an earlier checkpoint. */
export async function readStatePage(
  files: FileStore,
  manifest: Manifest,
  query: StateQuery,
  overflow?: Overflow,
): Promise<StatePage> {
  const { checkpoint } = manifest;
  const step = stepOf(manifest, query.step);
  const layout = layoutOf(step);
  if (query.key.length > layout.key.length) {
    const advice =
      layout.key.length === 0
        ? 'keeps no keys. Give none'
        : `is keyed by ${layout.key.join(', ')}. Give no more fields than that`;
    throw new MillraceError(`The step ${show(step.id)} ${advice}.`);
  }
  const { isWhole = false } = query;
  const key = new TypedKey(query.key);
  const from = query.after === undefined ? startOfGroup(0) : parseCursor(query.after);
  const groups = key.groups(layout.spreadBy).filter((group) => group >= from.group);
  const page = new Page(Math.min(Math.max(Math.floor(query.limit) || 1, 1), MAX_PAGE_ROWS), {
    layout,
    slots: step.slots,
    isWhole,
  });
  const ended = (next?: PageCursor): StatePage => ({ checkpoint, rows: page.rows, next: next && cursorText(next) });
  if (groups.length === 0) return ended();

  const reader = await SegmentReader.open(
    files,
    segmentsFor(step.segments, { from: groups[0]!, to: groups.at(-1)! + 1 }),
  );
  try {
    const merger = new Merger(overflow);
    const maxValueBytes = isWhole ? Infinity : MAX_VALUE_BYTES;
    let readBytes = 0;
    const parts = async function* (group: number): ReturnType<SegmentReader['read']> {
      for await (const part of reader.read(group)) {
        readBytes += part.words.byteLength;
        yield part;
      }
    };
    for (const group of groups) {
      const start = group === from.group ? from : startOfGroup(group);
      if (readBytes >= PAGE_READ_BYTES) return ended(start);
      // One entry may have given all its rows already, and one more tells whether the page is the last.
      const selection = new Selection({ layout, key, from: start.place, count: page.room + 2, maxValueBytes });
      for await (const { runs } of merger.merge(parts(group), true)) selection.offer(runs);
      const next = page.fill(selection, start);
      if (next !== undefined) return ended(next);
    }
    return ended();
  } finally {
    await reader.close();
  }
}

function stepOf(manifest: Manifest, id: string): KeyedSnapshot {
  const step = snapshotOf(manifest.steps, 'keyed', id);
  if (step !== undefined) return step;
  const known = overviewOf(manifest).steps.map((each) => show(each.id));
  const advice = known.length === 0 ? 'No step has any.' : `The steps with state are ${known.join(', ')}.`;
  throw new MillraceError(`Checkpoint ${manifest.checkpoint} has no state of a step ${show(id)}. ${advice}`);
}

class Page {
  readonly rows: StateRow[] = [];

  constructor(
    private readonly limit: number,
    private readonly options: RowOptions,
  ) {}

  get room(): number {
    return this.limit - this.rows.length;
  }

  /** Returns where the next page starts, unless this one has taken the rest of the key group. */
  fill(selection: Selection, start: PageCursor): PageCursor | undefined {
    const { group } = start;
    const { key, padding } = this.options.layout;
    let { notes, place: before } = start;
    const reach = (place: PageCursor['place']): PageCursor => {
      const owned = padding + key.length;
      if (comparePlaces(place.slice(0, owned), before.slice(0, owned)) !== 0) notes = {};
      before = place;
      return { group, place, given: comparePlaces(place, start.place) === 0 ? start.given : 0, notes: { ...notes } };
    };
    for (const entry of selection.finish()) {
      const cursor = reach(entry.place);
      const rows = rowsOf(entry, notes, this.options).slice(cursor.given);
      const { room } = this;
      this.rows.push(...rows.slice(0, room));
      if (rows.length > room) return { ...cursor, given: cursor.given + room };
    }
    return selection.beyond && reach(selection.beyond);
  }
}
