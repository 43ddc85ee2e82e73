/** The compaction of an append-only table, which only joins small files. Neighbours are joined, so rows keep their order. */
import { inWrittenOrder, numberedFrom, sizeOf, type Tree } from '../contents.js';
import { type FileEntry, removalOf } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { discard, FileRoller } from '../write/files.js';
import type { Picked } from './pick.js';
import { largeEnoughBytesOf } from './settings.js';

/** The first run of small files that is due or, with `all`, that has two. Undefined if there is none. */
export function pickSmallFiles({ schema }: Table, files: readonly FileEntry[], all: boolean): Picked | undefined {
  const least = all ? 2 : Math.max(schema.options.count('compaction.min.file-num'), 2);
  const largeBytes = largeEnoughBytesOf(schema);
  const runs: FileEntry[][] = [[]];
  for (const file of inWrittenOrder(files)) {
    // Paimon puts files on higher levels when it has clustered their rows.
    if (file._FILE._FILE_SIZE < largeBytes && file._FILE._LEVEL === 0) runs.at(-1)!.push(file);
    else runs.push([]);
  }
  const taken = runs.map((run) => (all ? run : withoutLargeStart(run))).find(({ length }) => length >= least);
  return taken && { taken, older: [], level: 0 };
}

/** Leaves out the first files while each outweighs all that follow it, so that a row is rewritten few times. */
function withoutLargeStart(run: readonly FileEntry[]): FileEntry[] {
  let restBytes = sizeOf(run);
  const start = run.findIndex(({ _FILE }) => {
    restBytes -= _FILE._FILE_SIZE;
    return _FILE._FILE_SIZE <= restBytes;
  });
  return start < 0 ? [] : run.slice(start);
}

export class Concatenation {
  private readonly rows: FileRoller;

  constructor(
    private readonly table: Table,
    tree: Tree,
    private readonly picked: Picked,
  ) {
    this.rows = new FileRoller(table, {
      ...tree,
      kind: 'data',
      isCompacted: true,
      buckets: tree.files[0]!._TOTAL_BUCKETS,
    });
  }

  async run(): Promise<{ entries: FileEntry[]; changelog: FileEntry[] }> {
    const { taken } = this.picked;
    for (const file of taken) for await (const tuples of this.table.tuplesOf(file)) await this.rows.add(tuples);
    const joined = await this.rows.end();
    const entries = [...taken.map(removalOf), ...numberedFrom(taken[0]!._FILE._MIN_SEQUENCE_NUMBER, joined)];
    return { entries, changelog: [] };
  }

  discard(): Promise<void> {
    return discard(this.table, this.rows.entries);
  }
}
