/** Reads some buckets of a snapshot, and then perhaps their changes, from any place where it has been before. */

import { MillraceError } from '../../../base/errors.js';
import { inWrittenOrder, oldestFirst } from '../contents.js';
import { withDefaults } from '../defaults.js';
import { INSERT, type Tuple, withKind } from '../format/cells.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';
import type { FollowOptions } from '../types.js';
import { changesOfOverwrite } from './overwrite.js';
import { scanTree, visibleTrees } from './scan.js';

const REMEMBERED_SNAPSHOTS = 8;

/** Stored with a table, these make Paimon's readers begin somewhere else than at the latest snapshot. */
const SCAN_OPTION =
  /^(?:scan\.(?:snapshot-id|tag-name|version|watermark|timestamp(?:-millis)?|(?:file-)?creation-time-millis)|incremental-between(?:-timestamp)?)$/;

/** The advice for a source whose stored position cannot be used. */
export const READ_ANEW = 'To read the table anew, give the source a new id and `discard` the old one.';

/** Checkpoints store it, as part of a `StoredPosition`. */
export interface Position {
  /** With a `tree`, the position is in this snapshot's rows, and otherwise in its changes. */
  readonly snapshot: number;
  readonly tree?: string;
  /** How many of those rows or changes have been read. */
  readonly rows: number;
  /**
   * The name of the delta manifest list of the last snapshot that it has read from. That tells the snapshot from one
   * which has taken its id after a rollback.
   */
  readonly deltaList?: string | undefined;
}

export interface Chunk {
  readonly tuples: readonly Tuple[];
  readonly snapshot: number;
  readonly position: Position;
  readonly isCaughtUp: boolean;
}

interface Changes {
  readonly snapshot: Snapshot;
  readonly entries: readonly FileEntry[];
  readonly isOverwrite?: true;
}

/** Whether a file is among those that a reader reads. */
export type Owns = (file: FileEntry) => boolean;

export function checkFollowable({ location, engine, producer, schema }: Table): void {
  if (schema.crossesPartitions) throw new MillraceError(`The table ${location}: ${schema.crossingRefusal('follow')}`);
  if (producer !== 'none' || engine.name === 'deduplicate') return;
  throw new MillraceError(
    `The table ${location} is ${engine.name} with no changelog, so its new files hold only parts of rows. To follow it, ` +
      "it needs 'changelog-producer' = 'lookup'.",
  );
}

/** Throws if the last snapshot that the position has read from has given way to another with its id. */
export async function checkNotRolledBack(table: Table, { snapshot, rows, deltaList }: Position): Promise<void> {
  const id = rows > 0 ? snapshot : snapshot - 1;
  const found = deltaList === undefined ? undefined : await table.snapshots.find(id);
  if (found === undefined || found.deltaManifestList === deltaList) return;
  throw new MillraceError(
    `The table ${table.location} has been rolled back: its snapshot ${id} is not the one that was read. ${READ_ANEW}`,
  );
}

/** The id of the snapshot that the options ask for. */
export async function chooseSnapshot(table: Table, { snapshot, at, follow }: Partial<FollowOptions>): Promise<number> {
  const { snapshots, location, schema } = table;
  if (follow) checkFollowable(table);
  const pinned = Object.keys(schema.options.all).find((name) => SCAN_OPTION.test(name));
  if (pinned !== undefined && (snapshot ?? at) === undefined) {
    throw new MillraceError(
      `The table ${location} has the option '${pinned}', so Paimon does not read its latest snapshot. Say which to ` +
        'read, with `snapshot` or `at`, or remove the option.',
    );
  }
  const latest = await snapshots.latestId();
  const id = snapshot ?? (at === undefined ? latest : await snapshots.idAt(at));
  const earliest = id === latest ? 0 : await snapshots.earliestId();
  const isAllThere = id === 0 && (earliest <= 1 || (snapshot === 0 && !follow));
  if (isAllThere || (id >= earliest && id <= latest)) return id;
  const wanted = at === undefined ? `snapshot ${id === 0 ? 1 : id}` : `snapshot from ${new Date(at).toISOString()}`;
  throw new MillraceError(
    `The table ${location} has no ${wanted}. ${latest ? `It has ${earliest} to ${latest}.` : 'It is empty.'}`,
  );
}

/** The readers of one thread share it, and so what it has fetched. */
export class TableReader {
  private readonly changeFiles = new Map<number, Promise<Changes>>();

  constructor(
    private readonly table: Table,
    private readonly options: Partial<FollowOptions>,
  ) {}

  async *read(start: number, owns: Owns, from?: Position): AsyncGenerator<Chunk> {
    const { follow = false, until = Infinity } = this.options;
    const isInRows = from === undefined || from.tree !== undefined;
    let position = isInRows ? yield* this.rows(start, owns, from) : from;
    while (follow && position.snapshot <= until) {
      const { snapshot } = position;
      if (!this.changeFiles.has(snapshot) && !(await this.table.snapshots.has(snapshot))) {
        yield { tuples: [], snapshot, position, isCaughtUp: true };
      }
      const changes = await this.filesOf(position);
      const deltaList = changes.snapshot.deltaManifestList;
      yield* chunksOf(this.table, this.tuplesIn(changes, owns), { ...position, deltaList });
      position = { snapshot: snapshot + 1, rows: 0, deltaList };
    }
    // A later run may follow on from here.
    if (follow) yield { tuples: [], snapshot: position.snapshot, position, isCaughtUp: true };
  }

  /** Yields the snapshot's rows, and returns the position after them. */
  private async *rows(snapshot: number, owns: Owns, from: Position | undefined): AsyncGenerator<Chunk, Position> {
    const { table } = this;
    const contents = await table.contentsAt(snapshot);
    const deltaList = contents.snapshot?.deltaManifestList;
    for (const { name, files: all } of visibleTrees(table, contents, this.options.follow ?? false)) {
      const files = name < (from?.tree ?? '') ? [] : all.filter(owns);
      if (files.length === 0) continue;
      const rows = name === from?.tree ? from.rows : 0;
      for await (const chunk of chunksOf(table, scanTree(table, files), { snapshot, tree: name, rows, deltaList })) {
        yield this.options.follow ? { ...chunk, tuples: chunk.tuples.map((tuple) => withKind(tuple, INSERT)) } : chunk;
      }
    }
    return { snapshot: snapshot + 1, rows: 0, deltaList };
  }

  private async *tuplesIn(changes: Changes, owns: Owns): AsyncGenerator<Tuple[]> {
    if (changes.isOverwrite) yield* changesOfOverwrite(this.table, changes, owns);
    else for (const file of changes.entries) if (owns(file)) yield* this.table.tuplesOf(file);
  }

  private filesOf(position: Position): Promise<Changes> {
    const { changeFiles } = this;
    const id = position.snapshot;
    if (!changeFiles.has(id)) {
      if (changeFiles.size === REMEMBERED_SNAPSHOTS) changeFiles.delete(changeFiles.keys().next().value!);
      changeFiles.set(id, this.changesAt(position));
    }
    return changeFiles.get(id)!;
  }

  private async waitFor(id: number): Promise<Snapshot> {
    const { table } = this;
    for (; ; await table.pause()) {
      const latest = await table.snapshots.latestId();
      const snapshot = latest >= id ? await table.snapshots.find(id) : undefined;
      if (snapshot !== undefined) return snapshot;
      if (latest === id - 1) continue;
      const why =
        latest < id
          ? `its latest is ${latest}, so it has been replaced or rolled back`
          : "that has expired: raise 'snapshot.time-retained'";
      throw new MillraceError(
        `The reader of the table ${table.location} is at snapshot ${id}, but ${why}. ${READ_ANEW}`,
      );
    }
  }

  private async changesAt(position: Position): Promise<Changes> {
    const { table } = this;
    const snapshot = await this.waitFor(position.snapshot);
    await checkNotRolledBack(table, position);
    if (snapshot.commitKind === 'OVERWRITE')
      return { snapshot, entries: await table.entriesOf(snapshot, 'delta'), isOverwrite: true };
    if (table.producer !== 'none') return { snapshot, entries: await table.entriesOf(snapshot, 'changelog') };
    const entries = snapshot.commitKind === 'APPEND' ? await table.entriesOf(snapshot, 'delta') : [];
    const added = entries.filter(({ _KIND }) => _KIND === ADDED);
    if (!table.schema.isAppendOnly) return { snapshot, entries: oldestFirst(added) };
    // Older releases call it an append when a DELETE or an UPDATE rewrites files.
    return added.length < entries.length
      ? { snapshot, entries, isOverwrite: true }
      : { snapshot, entries: inWrittenOrder(added) };
  }
}

/** Leaves out the rows before the position, and gives the others their defaults. */
async function* chunksOf(
  { readDefaults }: Table,
  batches: AsyncIterable<Tuple[]>,
  from: Position,
): AsyncGenerator<Chunk> {
  let rows = 0;
  for await (const batch of batches) {
    const unread = rows < from.rows ? batch.slice(from.rows - rows) : batch;
    const tuples = readDefaults.length === 0 ? unread : unread.map((tuple) => withDefaults(tuple, readDefaults));
    rows += batch.length;
    if (tuples.length > 0) yield { tuples, snapshot: from.snapshot, position: { ...from, rows }, isCaughtUp: false };
  }
}
