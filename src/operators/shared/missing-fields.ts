/** An aggregate skips a missing value, so a misspelled field would give null in silence. */
import { show } from '../../base/errors.js';
import { loosely } from '../../formats/csv/header.js';
import { type AggregatorSpec, accessorOf } from './aggregates.js';

/** A field that is only rare should seldom be missing from this many records in a row. */
const MISSES = 1000;
const SHOWN_FIELDS = 20;

interface FieldWatch {
  /** For each aggregate, 1 until a record has had its field, or the warning has been given. */
  readonly isWatched: Uint8Array;
  watch(aggregate: number, record: object): void;
}

export function fieldWatchOf(
  named: readonly (readonly [name: string, spec: AggregatorSpec])[],
  warn: ((message: string) => void) | undefined,
): FieldWatch {
  const fields = named.map(([, spec]) => accessorOf(spec));
  const isWatched = Uint8Array.from(fields, (field) => Number(warn !== undefined && typeof field === 'string'));
  const misses = named.map(() => 0);
  return {
    isWatched,
    watch(i, record) {
      const field = fields[i] as string;
      const isThere = field in Object(record);
      const names = isThere ? [] : Object.keys(record);
      if (!isThere && ++misses[i]! < MISSES && !(misses[i] === 1 && names.some((name) => isLike(name, field)))) return;
      isWatched[i] = 0;
      if (isThere) return;
      warn!(
        `The aggregate ${show(named[i]![0])} reads the field ${show(field)}, which no record has had so far. One has: ` +
          `${names.slice(0, SHOWN_FIELDS).map(show).join(', ')}. Check the spelling, unless the field is rare.`,
      );
    },
  };
}

/** Whether they differ only in case, in separators or in a plural. */
function isLike(name: string, field: string): boolean {
  return loosely(name).replace(/s$/, '') === loosely(field).replace(/s$/, '');
}
