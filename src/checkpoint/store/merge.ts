import { Key } from '../../data/stored/key.js';
import { KeyTable } from '../../state/cache/key-table.js';
import { DROP, entryKey, isDeleted, nextEntry, type Run, RunWriter, runsIn } from '../../state/stored/runs.js';
import { type TableId, tableNameOf } from '../../state/stores/partition-store.js';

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

/**
 * Keeps the latest entry of each key. A key group comes in parts, newest first, so that one larger than memory can be
 * merged: only its keys are kept from one part to the next.
 */
export class Merger {
  private readonly out = new RunWriter();
  private readonly key = new Key();
  private spare: KeyTable | undefined = undefined;

  /**
   * Yields a result for each part. `isWhole` says that nothing older than the parts exists, so that deletions and
   * drops have nothing left to hide, and can go.
   */
  async *merge(parts: AsyncIterable<Part> | Iterable<Part>, isWhole: boolean): AsyncGenerator<Merged, undefined> {
    /** For each table, the keys that newer parts had, or 'closed' if all older entries are obsolete. */
    const seen = new Map<string, KeyTable | 'closed'>();
    for await (const { words, isOldest } of parts) {
      let weight = 0;
      for (const [name, table] of tablesIn(words)) {
        const latest = seen.get(name) ?? this.takeSpare();
        if (latest === 'closed') continue;
        if (table.dropped >= 0 && !isWhole) {
          this.out.drop(table, table.dropped);
          weight += table.dropped * DROPPED_WEIGHT;
        }
        const firstUnseen = latest.end;
        for (const run of table.runs) this.noteEntries(words, run, latest);
        weight += this.copyLatest(words, table, latest, firstUnseen, isWhole);
        if (isOldest || table.dropped >= 0) {
          seen.set(name, 'closed');
          if (latest.recycle()) this.spare = latest;
        } else {
          seen.set(name, latest);
        }
      }
      yield { runs: this.out.borrow(), weight };
    }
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
