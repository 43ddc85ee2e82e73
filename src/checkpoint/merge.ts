import { Key } from '../core/key.js';
import { KeyTable } from '../state/key-table.js';
import { DROP, entryKey, isDeleted, nextEntry, type Run, RunWriter, runsIn, type TableId } from '../state/runs.js';

interface MergedTable extends TableId {
  /** For each key, where its latest entry is. */
  latest: KeyTable;
  /** The weight of its drops; -1 if there was none. */
  dropped: number;
}

export interface Merged {
  readonly runs: Int32Array;
  /** The entries in `runs`, and those that its drops remove. */
  readonly weight: number;
}

/**
 * Keeps the latest entry of each key. `isWhole` says that nothing older exists, so that deletions and drops have
 * nothing left to hide, and can go too.
 */
export function mergeRuns(words: Int32Array, isWhole: boolean): Merged {
  const tables = new Map<string, MergedTable>();
  for (const run of runsIn(words)) {
    const { slot, namespace } = run;
    const name = `${slot} ${namespace}`;
    const table = tables.get(name) ?? { slot, namespace, latest: new KeyTable(1), dropped: -1 };
    tables.set(name, table);
    if (run.kind === DROP) {
      table.latest = new KeyTable(1);
      table.dropped = Math.max(table.dropped, 0) + words[run.start]!;
    } else {
      noteEntries(words, run, table.latest);
    }
  }

  const out = new RunWriter(words.length);
  let weight = 0;
  for (const table of tables.values()) {
    if (table.dropped >= 0 && !isWhole) {
      out.drop(table, table.dropped);
      weight += table.dropped;
    }
    weight += copyLatest(words, table, isWhole, out);
  }
  return { runs: out.words.subarray(0, out.length), weight };
}

const key = new Key();

function noteEntries(words: Int32Array, { start, end }: Run, latest: KeyTable): void {
  for (let at = start; at < end; at = nextEntry(words, at)) {
    let row = latest.find(entryKey(words, at, key));
    if (row < 0) row = latest.insert(key);
    latest.numbers[latest.columnsOf(row)] = at;
  }
}

function copyLatest(words: Int32Array, table: MergedTable, isWhole: boolean, out: RunWriter): number {
  const { latest } = table;
  let count = 0;
  for (let row = 0; row < latest.end; row++) {
    const at = latest.numbers[latest.columnsOf(row)]! | 0;
    if (isWhole && isDeleted(words, at)) continue;
    out.copyEntry(table, words, at);
    count++;
  }
  return count;
}
