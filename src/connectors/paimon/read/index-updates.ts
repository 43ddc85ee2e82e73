/** What a lookup's index has to do to follow a table. It merges new files itself, so it needs no changelog. */
import { createHash, randomInt } from 'node:crypto';
import type { IndexPosition, IndexUpdate } from '../../../contracts/internal/external-table.js';
import { isNested } from '../../../formats/parquet/nesting.js';
import { type Contents, oldestFirst, treeName } from '../contents.js';
import { MissingFile } from '../folder.js';
import { serializeRow } from '../format/binary-row.js';
import type { Tuple } from '../format/cells.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import { EXPIRY_PROPERTY, type Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';
import { levelsOf, timeColumnOf } from '../upkeep/settings.js';
import { scanTree } from './scan.js';

const FILES_PER_SNAPSHOT = 2 ** 20;

/** The stamp of a snapshot's file with that number. */
export function stampOf(snapshot: number, file: number): number {
  return snapshot * FILES_PER_SNAPSHOT + file;
}

interface IndexedSnapshot extends IndexPosition {
  /** Tells this snapshot from one with its id in a table that has replaced it. */
  readonly deltaList: string | undefined;
  /** A digest of what gives the index's entries their meaning. */
  readonly layout: string;
}

/** Follows the snapshots from a position that still stands, and otherwise loads the table anew. */
export abstract class IndexUpdates {
  private readonly layout: string;

  constructor(
    protected readonly table: Table,
    keyNames: readonly string[],
  ) {
    const { columns, buckets, file } = table.schema;
    const merging = Object.entries(file.options).filter(([name]) =>
      /^(?:merge-engine|sequence|fields)\b|delete$/.test(name),
    );
    const layout = JSON.stringify([
      // Version 1 differs only in which values of a deletion it holds.
      table.engine.clearsOnDelete ? 2 : 1,
      keyNames,
      buckets,
      columns.map(({ id, type, typeName }) => [id, isNested(type) ? type : typeName]),
      merging.sort(),
    ]);
    this.layout = createHash('sha256').update(layout).digest('base64').slice(0, 22);
  }

  async *since(stored: IndexPosition | undefined, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const position = stored as IndexedSnapshot | undefined;
    const latest = await table.snapshots.latestId();
    if (position !== undefined && (await this.stands(position))) {
      try {
        for (let id = position.snapshot + 1; id <= latest; id++) {
          const snapshot = await table.snapshot(id);
          if (snapshot.schemaId > table.schema.id) await table.checkSchemaStands();
          yield* this.follow(snapshot, keyGroups);
          yield this.reached(snapshot);
        }
        return;
      } catch (error) {
        if (!(error instanceof MissingFile)) throw error;
      }
    }
    const contents = await table.latest();
    yield { kind: 'position', position: undefined };
    yield* this.load(contents, keyGroups);
    yield this.reached(contents.snapshot);
  }

  /** The changes of one snapshot. */
  protected abstract follow(snapshot: Snapshot, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate>;

  /** Replaces all entries. */
  protected abstract load(contents: Contents, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate>;

  private async stands({ snapshot, deltaList, layout }: IndexedSnapshot): Promise<boolean> {
    return layout === this.layout && deltaList === (await this.table.snapshots.find(snapshot))?.deltaManifestList;
  }

  private reached(snapshot: Snapshot | undefined): IndexUpdate {
    const position = { snapshot: snapshot?.id ?? 0, deltaList: snapshot?.deltaManifestList, layout: this.layout };
    return { kind: 'position', position: position satisfies IndexedSnapshot };
  }
}

/** For a table with a key. A worker reads its own fixed buckets, or all dynamic ones, of which it keeps its own keys. */
export class KeyedUpdates extends IndexUpdates {
  protected override async *follow(snapshot: Snapshot, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const { id, commitKind } = snapshot;
    const mayExpire = timeColumnOf(table.schema) !== undefined || snapshot.properties?.[EXPIRY_PROPERTY] !== undefined;
    const mayDropRows = commitKind === 'OVERWRITE' || mayExpire;
    const { clearsOnDelete } = table.engine;
    const entries =
      commitKind === 'APPEND' || mayDropRows || clearsOnDelete ? await table.entriesOf(snapshot, 'delta') : [];
    if (commitKind === 'APPEND') {
      for (const [i, file] of oldestFirst(entries).entries()) {
        if (file._KIND !== ADDED || !this.concerns(file, keyGroups)) continue;
        this.checkBuckets(file);
        for await (const tuples of table.tuplesOf(file)) yield this.update(tuples, stampOf(id, i), keyGroups);
      }
    } else if (mayDropRows ? entries.length > 0 : entries.some(({ _FILE }) => _FILE._DELETE_ROW_COUNT !== 0)) {
      // Of compactions, only one that leaves nothing older drops expired records, and deletions with their values.
      const contents = await table.contentsOf(snapshot);
      const { top } = levelsOf(table.schema);
      const isReplaced = (entry: FileEntry): boolean =>
        commitKind === 'OVERWRITE' || entry._FILE._LEVEL >= top || !contents.trees.has(treeName(entry));
      const replaced = entries.filter((entry) => this.concerns(entry, keyGroups) && isReplaced(entry));
      if (replaced.length > 0) yield* this.load(contents, keyGroups, new Set(replaced.map(this.partOf)));
    }
  }

  /** With `parts`, it replaces only their entries. */
  protected override async *load(
    contents: Contents,
    keyGroups: ReadonlySet<number>,
    parts?: ReadonlySet<string>,
  ): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const stamp = -randomInt(1, 2 ** 48);
    for (const { files } of contents.trees.values()) {
      const file = files[0]!;
      if (!this.concerns(file, keyGroups) || parts?.has(this.partOf(file)) === false) continue;
      this.checkBuckets(file);
      for await (const tuples of scanTree(table, files, true)) yield this.update(tuples, stamp, keyGroups);
    }
    const partOf = (tuple: Tuple): string =>
      this.partOf({ _PARTITION: serializeRow(table.schema.partition, tuple), _BUCKET: table.bucketOf(tuple) });
    yield { kind: 'sweep', stamp, covers: (entry) => parts?.has(partOf(entry as Tuple)) ?? true };
  }

  /** Names what is loaded anew as one: a tree or, since an entry does not tell its dynamic bucket, a partition. */
  private readonly partOf = ({ _PARTITION, _BUCKET }: Pick<FileEntry, '_PARTITION' | '_BUCKET'>): string =>
    treeName({ _PARTITION, _BUCKET: this.table.schema.isDynamic ? 0 : _BUCKET });

  private concerns({ _BUCKET }: FileEntry, keyGroups: ReadonlySet<number>): boolean {
    return this.table.schema.isDynamic || keyGroups.has(this.table.keyGroupOf(_BUCKET));
  }

  private update(tuples: Tuple[], stamp: number, keyGroups: ReadonlySet<number>): IndexUpdate {
    const { table } = this;
    const entries = table.schema.isDynamic
      ? tuples.filter((tuple) => keyGroups.has(table.keyGroupOfRow(tuple)))
      : tuples;
    return { kind: 'entries', entries, stamp };
  }

  private checkBuckets(file: FileEntry): void {
    const { buckets, isDynamic } = this.table.schema;
    if (isDynamic || file._TOTAL_BUCKETS === buckets) return;
    throw this.table.otherBucketCount(buckets, file, ', so a lookup would miss its rows');
  }
}
