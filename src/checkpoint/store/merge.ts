import { Key } from '../../data/stored/key.js';
import type { FileStore } from '../../objects/store.js';
import { KeyTable } from '../../state/rows/key-table.js';
import { DROP, entryKey, isDeleted, nextEntry, type Run, RunWriter, runsIn } from '../../state/stored/runs.js';
import { type TableId, tableNameOf } from '../../state/stores/partition-store.js';
import { MAX_PILE_DEPTH, Piles } from './piles.js';

/** A removal counts double: merging frees both it and the value that it removes. */
export const DROPPED_WEIGHT = 2;

export function weightOf(words: Int32Array, at: number): number {
  return isDeleted(words, at) ? DROPPED_WEIGHT : 1;
}

interface TableRuns extends TableId {
  /** The runs after the table's last drop. */
  runs: Run[];
  /** How many entries its drops remove; -1 if there was none. */
  dropped: number;
}

export interface Merged {
  /** The merged runs, which are valid until the next part is requested. */
  readonly runs: Int32Array;
  readonly weight: number;
}

/** Some consecutive runs of one key group. */
export interface Part {
  readonly words: Int32Array;
  readonly isOldest: boolean;
}

/** Where the entries go whose keys a merge has no memory for, and how much it has. */
export interface Overflow {
  scratch(): Promise<FileStore>;
  readonly keyBytes: number;
}

/** For each table, the keys that newer parts had, or 'closed' if all older entries are obsolete. */
type Seen = Map<string, KeyTable | 'closed'>;

/**
 * Keeps the latest entry of each key. A key group comes in parts, newest first, so that one larger than memory can be
 * merged: only its keys are kept from one part to the next. Once those are too many, the entries of all other keys go to
 * piles, which are then merged one by one.
 */
export class Merger {
  private readonly out = new RunWriter();
  private readonly key = new Key();
  private spare: KeyTable | undefined = undefined;

  constructor(private readonly overflow?: Overflow) {}

  /**
   * Yields the result in parts, newest first. `isWhole` says that nothing older than the parts exists, so that deletions
   * and drops have nothing left to hide, and can go.
   */
  async *merge(
    parts: AsyncIterable<Part> | Iterable<Part>,
    isWhole: boolean,
    depth: number = 0,
  ): AsyncGenerator<Merged, undefined> {
    const seen: Seen = new Map();
    // A drop must be older than all the entries of its table, so with piles the drops come last.
    let drops = this.out;
    let piles: Piles | undefined;
    try {
      for await (const part of parts) {
        const weight = this.mergePart(part, isWhole, seen, drops, piles);
        yield { runs: this.out.borrow(), weight };
        await piles?.endPart();
        if (piles !== undefined || part.isOldest || depth === MAX_PILE_DEPTH || !this.isOverLimit(seen)) continue;
        piles = await Piles.create(await this.overflow!.scratch(), depth);
        drops = new RunWriter();
      }
      if (piles === undefined) return;
      for await (const pile of piles.read()) yield* this.merge(pile, isWhole, depth + 1);
      yield { runs: drops.borrow(), weight: 0 };
    } finally {
      await piles?.remove();
    }
  }

  /** Returns the weight of what it has put in `out` and `drops`. */
  private mergePart({ words, isOldest }: Part, isWhole: boolean, seen: Seen, drops: RunWriter, piles?: Piles): number {
    let weight = 0;
    for (const [name, table] of tablesIn(words)) {
      const latest = seen.get(name) ?? this.takeSpare();
      if (latest === 'closed') continue;
      if (table.dropped >= 0 && !isWhole) {
        drops.drop(table, table.dropped);
        weight += table.dropped * DROPPED_WEIGHT;
      }
      const firstUnseen = latest.end;
      for (const run of table.runs) {
        if (piles === undefined) this.noteEntries(words, run, latest);
        else piles.add(table, words, run, latest);
      }
      weight += this.copyLatest(words, table, latest, firstUnseen, isWhole);
      const isClosed = isOldest || table.dropped >= 0;
      seen.set(name, isClosed ? 'closed' : latest);
      if (isClosed && latest.recycle()) this.spare = latest;
    }
    return weight;
  }

  private isOverLimit(seen: Seen): boolean {
    let sizeBytes = 0;
    for (const keys of seen.values()) if (keys !== 'closed') sizeBytes += keys.sizeBytes;
    return sizeBytes > (this.overflow?.keyBytes ?? Infinity);
  }

  private takeSpare(): KeyTable {
    const { spare = new KeyTable(1) } = this;
    this.spare = undefined;
    return spare;
  }

  /** Stores the offset of each key's latest entry in the one column of `latest`. */
  private noteEntries(words: Int32Array, { start, end }: Run, latest: KeyTable): void {
    const { key } = this;
    for (let at = start; at < end; at = nextEntry(words, at)) {
      let row = latest.find(entryKey(words, at, key));
      if (row < 0) row = latest.insert(key);
      latest.numbers[latest.columnsOf(row)] = at;
    }
  }

  private copyLatest(words: Int32Array, table: TableId, latest: KeyTable, from: number, isWhole: boolean): number {
    const { out } = this;
    let weight = 0;
    for (let row = from; row < latest.end; row++) {
      const at = latest.numbers[latest.columnsOf(row)]! | 0;
      if (isWhole && isDeleted(words, at)) continue;
      out.copyEntry(table, words, at);
      weight += weightOf(words, at);
    }
    return weight;
  }
}

function tablesIn(words: Int32Array): Map<string, TableRuns> {
  const tables = new Map<string, TableRuns>();
  for (const run of runsIn(words)) {
    const { slot, namespace } = run;
    const name = tableNameOf(run);
    const table = tables.get(name) ?? { slot, namespace, runs: [], dropped: -1 };
    tables.set(name, table);
    if (run.kind === DROP) {
      table.runs = [];
      table.dropped = Math.max(table.dropped, 0) + words[run.start]!;
    } else {
      table.runs.push(run);
    }
  }
  return tables;
}
