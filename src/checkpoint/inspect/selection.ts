/** Picks the next entries of one key group in order, in one pass and in bounded memory. */
import { decodeKey, Key, type Scalar } from '../../data/stored/key.js';
import { bytesOf, ENTRIES, entryKey, entryValue, nextEntry, runsIn } from '../../state/stored/runs.js';
import { comparePlaces, type Place } from './cursor.js';
import type { RankedView, StateLayout } from './layout.js';
import type { TypedKey } from './typed-key.js';

const SELECTED_BYTES = 4 * 1024 * 1024;
/** The memory that an entry takes besides its key and value. */
const ENTRY_BYTES = 200;
/** Enough for the numeric columns of an entry whose object is too large to take. */
const COLUMN_BYTES = 8192;

export interface Selected {
  readonly place: Place;
  readonly slot: number;
  readonly namespace: number;
  readonly fields: readonly Scalar[];
  /** Undefined if the slot is not understood. */
  readonly view: RankedView | undefined;
  /** The entry's value, or only its start if it is too large. */
  readonly bytes: Buffer;
  readonly sizeBytes: number;
  readonly heldBytes: number;
}

export interface Wanted {
  readonly layout: StateLayout;
  readonly key: TypedKey;
  readonly from: Place;
  readonly count: number;
  readonly maxValueBytes: number;
}

export class Selection {
  /** The first of the entries that there was no room for. */
  beyond: Place | undefined;
  private readonly entries: Selected[] = [];
  private heldBytes = 0;
  private trimmedBytes = 0;
  private readonly key = new Key();

  constructor(private readonly wanted: Wanted) {}

  /** Takes merged runs, which have no key twice and no deletion. */
  offer(words: Int32Array): void {
    const { layout, key, from, maxValueBytes } = this.wanted;
    const owned = layout.padding + layout.key.length;
    const all = bytesOf(words);
    for (const { kind, slot, namespace, start, end } of runsIn(words)) {
      const views = layout.views[slot] ?? [undefined];
      if (kind !== ENTRIES || views.length === 0) continue;
      for (let at = start; at < end; at = nextEntry(words, at)) {
        const fields = decodeKey(entryKey(words, at, this.key), []);
        if (!key.matches(fields, layout.padding)) continue;
        for (const view of views) {
          const place = [...fields];
          place.splice(owned, 0, view?.rank ?? layout.views.length * 2 + slot, namespace);
          if (view?.last !== undefined) place.push(view.last);
          if (comparePlaces(place, from) < 0 || (this.beyond && comparePlaces(place, this.beyond) >= 0)) continue;
          const sizeBytes = words[at + 1]!;
          const offset = entryValue(words, at) * 4;
          const bytes = Buffer.from(
            all.subarray(offset, offset + (sizeBytes > maxValueBytes ? COLUMN_BYTES : sizeBytes)),
          );
          const heldBytes = ENTRY_BYTES + this.key.length * 4 + bytes.length;
          this.add({ place, slot, namespace, fields, view, bytes, sizeBytes, heldBytes });
        }
      }
    }
  }

  finish(): readonly Selected[] {
    this.trim();
    return this.entries;
  }

  private add(entry: Selected): void {
    this.entries.push(entry);
    this.heldBytes += entry.heldBytes;
    if (this.entries.length > this.wanted.count * 2 || this.heldBytes > this.trimmedBytes + SELECTED_BYTES) this.trim();
  }

  private trim(): void {
    const { entries } = this;
    entries.sort((a, b) => comparePlaces(a.place, b.place));
    while (entries.length > this.wanted.count || (entries.length > 1 && this.heldBytes > SELECTED_BYTES)) {
      const { place, heldBytes } = entries.pop()!;
      this.beyond = place;
      this.heldBytes -= heldBytes;
    }
    this.trimmedBytes = this.heldBytes;
  }
}
