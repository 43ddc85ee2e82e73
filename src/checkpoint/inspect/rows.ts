/** Turns one stored entry into the rows that a user sees. */

import { type Finding, type Notes, Opaque } from '../../plan/state-view.js';
import type { StateLayout } from './layout.js';
import { decodeStored, PlainValue } from './plain-value.js';
import type { Selected } from './selection.js';
import type { StateRow } from './types.js';

const VALUE_CHARACTERS = 2000;

export interface RowOptions {
  readonly layout: StateLayout;
  readonly slots: readonly string[];
  readonly isWhole: boolean;
}

export function rowsOf(entry: Selected, notes: Notes, { layout, slots, isWhole }: RowOptions): StateRow[] {
  const { fields, view, slot } = entry;
  const key = Object.fromEntries(layout.key.map((name, i) => [name, fields[layout.padding + i]!]));
  const state = view?.state ?? slots[slot] ?? `slot ${slot}`;
  return findingsOf(entry, layout.padding + layout.key.length, notes).map((finding) => {
    const { part, value, expiresAt, window, time, isRaw } = finding;
    const plain = new PlainValue(isWhole ? Infinity : VALUE_CHARACTERS);
    const row: { -readonly [Name in keyof StateRow]: StateRow[Name] } = { key, state, value: plain.of(value) };
    const isPartCut = !isWhole && part !== undefined && part.length > VALUE_CHARACTERS;
    if (part !== undefined) row.part = isPartCut ? `${part.slice(0, VALUE_CHARACTERS)}…` : part;
    if (Number.isFinite(expiresAt)) row.expiresAt = expiresAt;
    if (window !== undefined) row.window = window;
    if (time !== undefined) row.time = time;
    if (plain.isCut || isPartCut) row.isCut = true;
    if (isRaw) row.isRaw = true;
    return row;
  });
}

function findingsOf({ view, namespace, fields, bytes, sizeBytes }: Selected, owned: number, notes: Notes): Finding[] {
  const extra = fields.slice(owned);
  const tooLarge = bytes.length < sizeBytes ? new Opaque({ $tooLarge: sizeBytes }) : undefined;
  if (view !== undefined) {
    try {
      const columns: number[] = [];
      for (let i = 0; i < view.width; i++) columns.push(bytes.readDoubleLE(i * 8));
      const hasObject = sizeBytes > view.width * 8;
      const object = hasObject ? (tooLarge ?? decodeStored(bytes.subarray(view.width * 8))) : undefined;
      return view.read({ namespace, extra, columns, hasObject, object }, notes);
    } catch {
      if (tooLarge !== undefined) return [{ value: tooLarge }];
    }
  }
  const value = { namespace, restOfKey: extra, stored: tooLarge ?? bytes };
  return [{ part: 'raw, not understood', value, isRaw: true }];
}
