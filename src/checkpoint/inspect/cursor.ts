/** Where a page ends. It names an entry by its key, so it still means the same in a later checkpoint. */
import { MillraceError } from '../../base/errors.js';
import { KEY_GROUPS, type Scalar } from '../../data/stored/key.js';
import type { Notes } from '../../plan/state-view.js';

/** Orders the entries of a key group: the step's key, the view's rank, the namespace, and the rest of the key. */
export type Place = readonly Scalar[];

export interface PageCursor {
  readonly group: number;
  /** The place of the first entry to read. It is empty at the start of the group. */
  readonly place: Place;
  /** How many of that entry's rows earlier pages have returned. */
  readonly given: number;
  /** The key's notes as they were before that entry. */
  readonly notes: Notes;
}

export function startOfGroup(group: number): PageCursor {
  return { group, place: [], given: 0, notes: {} };
}

export function comparePlaces(a: Place, b: Place): number {
  for (let i = 0; i < a.length && i < b.length; i++) {
    const x = a[i]!;
    const y = b[i]!;
    if (x !== y) return (typeof x === typeof y ? x < y : typeof x < typeof y) ? -1 : 1;
  }
  return a.length - b.length;
}

const SCALARS = new Map<string, (text: string) => Scalar>([
  ['string', String],
  ['number', Number],
  ['bigint', BigInt],
  ['boolean', (text) => text === 'true'],
]);

export function cursorText({ group, place, given, notes }: PageCursor): string {
  const fields = place.map((field) => [typeof field, String(field)]);
  return Buffer.from(JSON.stringify([group, fields, given, notes])).toString('base64url');
}

export function parseCursor(text: string): PageCursor {
  try {
    const [group, fields, given, notes] = JSON.parse(Buffer.from(text, 'base64url').toString());
    const place = (fields as [string, string][]).map(([type, field]) => SCALARS.get(type)!(field));
    const isCount = (count: number): boolean => Number.isInteger(count) && count >= 0;
    if (isCount(group) && group < KEY_GROUPS && isCount(given) && Object.values(notes).every(Number.isFinite)) {
      return { group, place, given, notes: { ...notes } };
    }
  } catch {} // whatever is wrong with it, the advice is the same
  throw new MillraceError('`after` is not the `next` of a page. Leave it out to start at the first row.');
}
