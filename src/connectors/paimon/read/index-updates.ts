/** What a lookup's index has to do to follow a table. It merges new files itself, so it needs no changelog. */
import { createHash, randomInt } from 'node:crypto';
import type { IndexPosition, IndexUpdate } from '../../../contracts/internal/external-table.js';
import { type Contents, oldestFirst, treeName } from '../contents.js';
import { MissingFile } from '../folder.js';
import { serializeRow } from '../format/binary-row.js';
import type { Tuple } from '../format/cells.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import { EXPIRY_PROPERTY, type Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';
import { levelsOf, timeColumnOf } from '../upkeep/settings.js';
import { scanTree } from './scan.js';

/** A stamp is a snapshot's id times this, plus a file's number in it. */
const FILES_PER_SNAPSHOT = 2 ** 20;

interface IndexedSnapshot extends IndexPosition {
  /** Tells this snapshot from one with its id in a table that has replaced it. */
  readonly deltaList: string | undefined;
  /** A digest of what gives the index's entries their meaning. */
  readonly layout: string;
}

export class IndexUpdates {
  private readonly layout: string;

  constructor(
    private readonly table: Table,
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
      columns.map(({ id, typeName }) => [id, typeName]),
      merging.sort(),
    ]);
    this.layout = createHash('sha256').update(layout).digest('base64').slice(0, 22);
  }

  async *since(stored: IndexPosition | undefined, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const owns = (bucket: number): boolean => keyGroups.has(table.keyGroupOf(bucket));
    const position = stored as IndexedSnapshot | undefined;
    const latest = await table.snapshots.latestId();
    if (position !== undefined && (await this.stands(position))) {
      try {
        for (let id = position.snapshot + 1; id <= latest; id++) yield* this.follow(await table.snapshot(id), owns);
        return;
      } catch (error) {
        if (!(error instanceof MissingFile)) throw error;
      }
    }
    const contents = await table.latest();
    yield { kind: 'position', position: undefined };
    yield* this.load(contents, owns, undefined);
    yield this.reached(contents.snapshot);
  }

  private async stands({ snapshot, deltaList, layout }: IndexedSnapshot): Promise<boolean> {
    return layout === this.layout && deltaList === (await this.table.snapshots.find(snapshot))?.deltaManifestList;
  }

  private reached(snapshot: Snapshot | undefined): IndexUpdate {
    const position = { snapshot: snapshot?.id ?? 0, deltaList: snapshot?.deltaManifestList, layout: this.layout };
    return { kind: 'position', position: position satisfies IndexedSnapshot };
  }

  private async *follow(snapshot: Snapshot, owns: (bucket: number) => boolean): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const { id, commitKind, schemaId } = snapshot;
    if (schemaId > table.schema.id) await table.checkSchemaStands();
    const mayExpire = timeColumnOf(table.schema) !== undefined || snapshot.properties?.[EXPIRY_PROPERTY] !== undefined;
    const mayDropRows = commitKind === 'OVERWRITE' || mayExpire;
    const { clearsOnDelete } = table.engine;
    const entries =
      commitKind === 'APPEND' || mayDropRows || clearsOnDelete ? await table.entriesOf(snapshot, 'delta') : [];
    if (commitKind === 'APPEND') {
      for (const [i, file] of oldestFirst(entries).entries()) {
        if (file._KIND !== ADDED || !owns(file._BUCKET)) continue;
        this.checkBuckets(file);
        for await (const tuples of table.tuplesOf(file))
          yield { kind: 'entries', entries: tuples, stamp: id * FILES_PER_SNAPSHOT + i };
      }
    } else if (mayDropRows ? entries.length > 0 : entries.some(({ _FILE }) => _FILE._DELETE_ROW_COUNT !== 0)) {
      // Of compactions, only one that leaves nothing older drops expired records, and deletions with their values.
      const contents = await table.contentsOf(snapshot);
      const { top } = levelsOf(table.schema);
      const isReplaced = (entry: FileEntry): boolean =>
        commitKind === 'OVERWRITE' || entry._FILE._LEVEL >= top || !contents.trees.has(treeName(entry));
      const names = new Set(entries.filter((entry) => owns(entry._BUCKET) && isReplaced(entry)).map(treeName));
      if (names.size > 0) yield* this.load(contents, owns, names);
    }
    yield this.reached(snapshot);
  }

  /** Replaces the entries of some trees, or of all. */
  private async *load(
    contents: Contents,
    owns: (bucket: number) => boolean,
    names: ReadonlySet<string> | undefined,
  ): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const stamp = -randomInt(1, 2 ** 48);
    for (const { name, bucket, files } of contents.trees.values()) {
      if (!owns(bucket) || names?.has(name) === false) continue;
      this.checkBuckets(files[0]!);
      for await (const entries of scanTree(table, files, true)) yield { kind: 'entries', entries, stamp };
    }
    const nameOf = (tuple: Tuple): string =>
      treeName({ _PARTITION: serializeRow(table.schema.partition, tuple), _BUCKET: table.bucketOf(tuple) });
    yield { kind: 'sweep', stamp, covers: (entry) => names?.has(nameOf(entry as Tuple)) ?? true };
  }

  private checkBuckets(file: FileEntry): void {
    const { buckets } = this.table.schema;
    if (file._TOTAL_BUCKETS === buckets) return;
    throw this.table.otherBucketCount(buckets, file, ', so a lookup would miss its rows');
  }
}
