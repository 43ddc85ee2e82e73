import { Key } from '../core/key.js';
import { KeyTable } from '../state/key-table.js';
import { DROP, entryKey, isDeleted, nextEntry, type Run, RunWriter, runsIn, type TableId } from '../state/runs.js';

/** A removal counts double: merging frees both it and the value that it removes. */
export const DROPPED_WEIGHT = 2;

export function weightOf(words: Int32Array, at: number): number {
  return isDeleted(words, at) ? DROPPED_WEIGHT : 1;
}

interface TableRuns extends TableId {
  /** Those after its last drop. */
  runs: Run[];
  /** How many entries its drops remove; -1 if there was none. */
  dropped: number;
}

export interface Merged {
  /** Valid until the next merge. */
  readonly runs: Int32Array;
  readonly weight: number;
}

/** Keeps the latest entry of each key. It reuses its memory from one key group to the next. */
export class Merger {
  private readonly out = new RunWriter();
  private readonly key = new Key();
  /** For each key of one table, where its latest entry is. */
  private latest = new KeyTable(1);

  /** `isWhole` says that nothing older exists, so that deletions and drops have nothing left to hide, and can go. */
  merge(words: Int32Array, isWhole: boolean): Merged {
    let weight = 0;
    for (const table of tablesIn(words)) {
      if (table.dropped >= 0 && !isWhole) {
        this.out.drop(table, table.dropped);
        weight += table.dropped * DROPPED_WEIGHT;
      }
      if (table.runs.length === 0) continue;
      for (const run of table.runs) this.noteEntries(words, run);
      weight += this.copyLatest(words, table, isWhole);
      if (!this.latest.recycle()) this.latest = new KeyTable(1);
    }
    return { runs: this.out.borrow(), weight };
  }

  private noteEntries(words: Int32Array, { start, end }: Run): void {
    const { latest, key } = this;
    for (let at = start; at < end; at = nextEntry(words, at)) {
      let row = latest.find(entryKey(words, at, key));
      if (row < 0) row = latest.insert(key);
      latest.numbers[latest.columnsOf(row)] = at;
    }
  }

  private copyLatest(words: Int32Array, table: TableId, isWhole: boolean): number {
    const { latest, out } = this;
    let weight = 0;
    for (let row = 0; row < latest.end; row++) {
      const at = latest.numbers[latest.columnsOf(row)]! | 0;
      if (isWhole && isDeleted(words, at)) continue;
      out.copyEntry(table, words, at);
      weight += weightOf(words, at);
    }
    return weight;
  }
}

function tablesIn(words: Int32Array): Iterable<TableRuns> {
  const tables = new Map<string, TableRuns>();
  for (const run of runsIn(words)) {
    const { slot, namespace } = run;
    const name = `${slot} ${namespace}`;
    const table = tables.get(name) ?? { slot, namespace, runs: [], dropped: -1 };
    tables.set(name, table);
    if (run.kind === DROP) {
      table.runs = [];
      table.dropped = Math.max(table.dropped, 0) + words[run.start]!;
    } else {
      table.runs.push(run);
    }
  }
  return tables.values();
}
