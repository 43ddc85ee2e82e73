import { MillraceError, placed, show } from '../../base/errors.js';
import { decodeKey, Key } from '../../data/stored/key.js';
import type { Rebuild } from '../spill/stored-table.js';
import {
  DROP,
  doubleAt,
  entryGroup,
  entryKey,
  entryValue,
  FIRST_IN_RUN,
  isDeleted,
  nextEntry,
  type Run,
  type RunWriter,
  runsIn,
} from '../stored/runs.js';
import type { ChangeLog, SegmentRef, TableId } from '../stores/partition-store.js';
import type { StateTable } from './state-table.js';

/** Converts a stored value to the form that the job uses now. */
export type Upgrade = (old: unknown) => unknown;

/** A slot named `TO_DISCARD` loses its entries in this restore, and is then renamed to `DISCARDED`. */
export const TO_DISCARD = '#to discard';
export const DISCARDED = '#discarded';

/** Entries on their way into the store are sorted up to this share of the partition's memory, and this size, at a time. */
const SORTED_SHARE = 1 / 8;
const MAX_SORTED_BYTES = 12 * 1024 * 1024;

/** Brings a slot's entries from the form that an earlier version of the job stored to the present one. */
export interface Conversion {
  /** The number of columns that the stored entries have, if that has changed. */
  readonly width?: number | undefined;
  /** Converts or deletes a row that has just been loaded with the stored entry's object and leading columns. */
  adjust(table: StateTable, row: number, key: Key, storedColumn: (column: number) => number): void;
  /** Does what needs all the state to be there, and yields between slices of it. */
  finish?(): Iterable<unknown>;
}

/** How a user's state differs from what the checkpoint has of it. */
export interface StateMigration {
  readonly upgrade: Upgrade | undefined;
  /** This is set if the state's TTL has been added, removed or moved to the other clock. */
  readonly ttl: TtlChange | undefined;
}

export interface TtlChange {
  /** The clock of the TTL that the state had, if any. What has expired by it may not have been cleaned away yet. */
  readonly before: { readonly passed: number } | undefined;
}

interface RestorationParts {
  readonly slotNames: readonly string[];
  readonly conversions: ReadonlyMap<number, Conversion>;
  readonly log: RunWriter;
  readonly toStore: RunWriter;
  /** Returns undefined if the job does not declare the slot. */
  tableOf(id: TableId): StateTable | undefined;
  hasRoom(): boolean;
  readonly memoryBytes: number;
  /** Gives `toStore` to the store, and makes room in the cache. */
  write(rebuild: Rebuild | undefined): Promise<void>;
}

/** Puts a checkpoint's entries into a partition's cache while there is room, and the rest straight into its store. */
export class Restoration {
  private readonly key = new Key();
  /** Once the cache has been full it takes no more, or every entry would pass through it. */
  private isFull = false;

  constructor(private readonly parts: RestorationParts) {}

  /** Whether no entry is converted or discarded. Only then can the store of an earlier run be reused. */
  get keepsAll(): boolean {
    return this.parts.conversions.size === 0 && !this.parts.slotNames.includes(TO_DISCARD);
  }

  /** The storage thread reads the next part meanwhile. The more of a key group is sorted at once, the less is merged later. */
  async replay(changeLog: ChangeLog, segments: readonly SegmentRef[], isReused: boolean): Promise<void> {
    const { toStore, memoryBytes } = this.parts;
    const sortedBytes = this.keepsAll ? Math.min(memoryBytes * SORTED_SHARE, MAX_SORTED_BYTES) : 0;
    const groupBytes = segments.reduce((sum, { sizeBytes, from, to }) => sum + sizeBytes / (to - from), 0);
    const write = (): Promise<void> => {
      const share = Math.min(Math.max(toStore.sizeBytes, sortedBytes) / groupBytes, 1);
      return this.parts.write(this.keepsAll && !isReused ? { share } : undefined);
    };
    let group = -1;
    const load = async (part: Int32Array): Promise<void> => {
      const isNextLarge = groupBytes > sortedBytes && entryGroup(part, FIRST_IN_RUN) !== group;
      group = entryGroup(part, FIRST_IN_RUN);
      if (isNextLarge || toStore.sizeBytes >= sortedBytes) await write();
      this.load(part);
    };
    for (let words = await changeLog.restore(isReused); words !== undefined; )
      [words] = await Promise.all([changeLog.restore(isReused), load(words)]);
    await write();
  }

  /** Loads runs from the checkpoint. It skips drops, which a reused store has already applied. */
  private load(words: Int32Array): void {
    const { slotNames, conversions, log } = this.parts;
    for (const run of runsIn(words)) {
      if (run.kind === DROP) continue;
      const conversion = conversions.get(run.slot);
      if (slotNames[run.slot] === TO_DISCARD) log.drop(run, (run.end - run.start) >> 2);
      else if (conversion === undefined) this.keep(words, run);
      else this.convert(words, run, conversion);
    }
  }

  private keep(words: Int32Array, run: Run): void {
    const { toStore, hasRoom } = this.parts;
    const table = this.tableOf(run);
    for (let at = run.start; at < run.end; at = nextEntry(words, at)) {
      table.loggedEntries++;
      const hasValue = !isDeleted(words, at);
      if (hasValue) table.entries++;
      this.isFull ||= !hasRoom();
      if (hasValue && !this.isFull) {
        table.load(words, at);
      } else {
        toStore.copyEntry(table, words, at);
        table.spilled = true;
      }
    }
  }

  /** A converted row counts as changed, so the next checkpoint has it in its new form. */
  private convert(words: Int32Array, run: Run, { width, adjust }: Conversion): void {
    const { key } = this;
    const table = this.tableOf(run);
    for (let at = run.start; at < run.end; at = nextEntry(words, at)) {
      table.loggedEntries++;
      table.entries++;
      const row = table.load(words, at, width);
      try {
        adjust(table, row, entryKey(words, at, key), (column) => doubleAt(words, entryValue(words, at) + column * 2));
      } catch (error) {
        const { problem, cause } = placed(error, {});
        const place = { key: decodeKey(key, []).map(show).join(', ') };
        throw new MillraceError(`Stored state could not be migrated. ${problem}`, place, { cause });
      }
      if (table.holdsValue(row)) table.changed(row);
    }
  }

  tableOf(id: TableId): StateTable {
    const table = this.parts.tableOf(id);
    if (table !== undefined) return table;
    throw new MillraceError(
      `The checkpoint does not fit this job: the step no longer keeps ${show(this.parts.slotNames[id.slot])}. ` +
        'Undo the change to it, or start afresh in another folder.',
    );
  }
}
