import { setTimeout } from 'node:timers/promises';
import { MillraceError } from '../../base/errors.js';
import { keyGroupAt } from '../../data/stored/key.js';
import type { Cell } from '../../formats/parquet/cells.js';
import { FolderStore } from '../../objects/folder.js';
import { Contents } from './contents.js';
import { type Defaults, readDefaultsOf } from './defaults.js';
import { HashFiles } from './dynamic/hash-files.js';
import { MissingFile, type TableFolder } from './folder.js';
import { bucketOf, hashRow, placeOfHash } from './format/binary-row.js';
import type { Tuple } from './format/cells.js';
import { readDeletionVector } from './format/deletion-vectors.js';
import type { IndexEntry } from './format/index-manifest.js';
import type { FileEntry } from './format/manifest-records.js';
import { readEntries, readIndex } from './format/manifests.js';
import { readTuples } from './format/parquet-reader.js';
import { bucketFolder } from './format/paths.js';
import { type Column, columnsIn, type Schema, type SchemaFile, schemaPath } from './format/schema.js';
import { type Snapshot, Snapshots, snapshotPath } from './format/snapshots.js';
import { MergeEngine } from './merge/engine.js';
import { originOf } from './merge/origins.js';

const FOLDER_POLL_MS = 100;
/** Each look is several requests, which are paid for. */
const SERVICE_POLL_MS = 1000;

/** An open table, with the schema that it had then. */
export class Table {
  readonly location: string;
  readonly snapshots: Snapshots;
  /** The values that replace nulls in the rows that are read. */
  readonly readDefaults: Defaults;
  readonly engine: MergeEngine;
  readonly producer: 'none' | 'input' | 'lookup' | 'full-compaction';
  /** A row above level 0 includes all the older ones of its key, which are left where they are. */
  readonly looksUp: boolean;
  readonly pollMs: number;
  readonly hashFiles: HashFiles;
  private readonly formerColumns = new Map<number, readonly Column[]>();
  private newest = Contents.EMPTY;

  constructor(
    readonly folder: TableFolder,
    readonly schema: Schema,
    readonly signal: AbortSignal,
  ) {
    const { options } = schema;
    this.location = folder.location;
    this.snapshots = new Snapshots(folder);
    this.engine = new MergeEngine(schema, this.location);
    this.readDefaults = readDefaultsOf(schema);
    this.hashFiles = new HashFiles(folder);
    const producer = options.choice('changelog-producer', ['none', 'input', 'lookup', 'full-compaction']);
    this.producer = schema.isAppendOnly ? 'none' : producer;
    const isAsked = options.flag('force-lookup') || options.flag('deletion-vectors.enabled');
    this.looksUp = this.producer === 'lookup' || (isAsked && !schema.isAppendOnly);
    const pollMs = folder.store instanceof FolderStore ? FOLDER_POLL_MS : SERVICE_POLL_MS;
    this.pollMs = options.durationMs('continuous.discovery-interval') ?? pollMs;
    this.formerColumns.set(schema.id, schema.columns);
  }

  /** Maps a fixed bucket to the range from 0 to 1, which a sink's `route` divides among the workers. */
  placeOf(bucket: number): number {
    return ((bucket % this.schema.buckets) + 0.5) / this.schema.buckets;
  }

  keyGroupOf(bucket: number): number {
    return keyGroupAt(this.placeOf(bucket));
  }

  /** Where a row belongs in that range. Dynamic buckets do not divide it, so a key's hash does. */
  placeOfRow(cells: readonly Cell[]): number {
    return this.schema.isDynamic ? placeOfHash(this.hashOf(cells)) : this.placeOf(this.bucketOf(cells));
  }

  keyGroupOfRow(cells: readonly Cell[]): number {
    return keyGroupAt(this.placeOfRow(cells));
  }

  async latest(): Promise<Contents> {
    for (;;) {
      const id = await this.snapshots.latestId();
      try {
        return await this.contentsAt(id);
      } catch (error) {
        if (!(error instanceof MissingFile) || id === (await this.snapshots.latestId())) throw error;
      }
    }
  }

  hashOf(cells: readonly Cell[]): number {
    return hashRow(this.schema.bucketKey, cells);
  }

  /** The fixed bucket that a row belongs in, or 0 if the table has none. */
  bucketOf(cells: readonly Cell[]): number {
    return this.schema.buckets < 0 ? 0 : bucketOf(this.hashOf(cells), this.schema.buckets);
  }

  async contentsAt(id: number): Promise<Contents> {
    return id === 0 ? Contents.EMPTY : this.contentsOf(await this.snapshot(id));
  }

  async snapshot(id: number): Promise<Snapshot> {
    const snapshot = await this.snapshots.find(id);
    if (snapshot === undefined) throw this.folder.missing(snapshotPath(id));
    return snapshot;
  }

  /** Reads only the manifests that the last call did not, where it can. */
  async contentsOf(snapshot: Snapshot): Promise<Contents> {
    const { newest, snapshots } = this;
    if (newest.id === snapshot.id && newest.snapshot!.deltaManifestList === snapshot.deltaManifestList) return newest;
    const lists = await Promise.all([
      snapshots.manifestsOf(snapshot, 'base'),
      snapshots.manifestsOf(snapshot, 'delta'),
    ]);
    const manifests = lists.flat();
    const isLater = newest.manifests.every(({ _FILE_NAME }, i) => manifests[i]?._FILE_NAME === _FILE_NAME);
    const known = isLater ? newest : Contents.EMPTY;
    const entries = await readEntries(this.folder, manifests.slice(known.manifests.length));
    const { indexManifest } = snapshot;
    const index =
      indexManifest === newest.snapshot?.indexManifest ? newest.index : await readIndex(this.folder, indexManifest);
    this.newest = known.followedBy({ snapshot, manifests, index }, entries);
    return this.newest;
  }

  async entriesOf(snapshot: Snapshot, list: 'delta' | 'changelog'): Promise<FileEntry[]> {
    return readEntries(this.folder, await this.snapshots.manifestsOf(snapshot, list));
  }

  pathOf({ _PARTITION, _BUCKET, _FILE }: FileEntry, name: string = _FILE._FILE_NAME): string {
    return `${bucketFolder(this.schema, _PARTITION, _BUCKET)}/${name}`;
  }

  /** The paths of the data file and of the extra files that other writers put beside it. */
  pathsOf(entry: FileEntry): string[] {
    return [entry._FILE._FILE_NAME, ...entry._FILE._EXTRA_FILES].map((name) => this.pathOf(entry, name));
  }

  indexPathOf({ _PARTITION, _BUCKET, _FILE_NAME }: Pick<IndexEntry, '_PARTITION' | '_BUCKET' | '_FILE_NAME'>): string {
    const isBesideData = this.schema.options.flag('index-file-in-data-file-dir');
    return `${isBesideData ? bucketFolder(this.schema, _PARTITION, _BUCKET) : 'index'}/${_FILE_NAME}`;
  }

  /** The file's records that its deletion vector has not marked, in batches of which none is empty. */
  async *tuplesOf(entry: FileEntry): AsyncGenerator<Tuple[]> {
    const { _FILE_NAME, _FILE_SIZE, _SCHEMA_ID } = entry._FILE;
    if (!_FILE_NAME.endsWith('.parquet')) {
      throw new MillraceError(
        `The table ${this.location} has the file ${_FILE_NAME}, and Millrace reads only Parquet.`,
      );
    }
    const file = { path: this.pathOf(entry), sizeBytes: _FILE_SIZE, columns: await this.columnsOf(_SCHEMA_ID) };
    const { deletions } = entry;
    const deleted =
      deletions &&
      (await readDeletionVector(
        this.folder,
        this.indexPathOf({ ...entry, _FILE_NAME: deletions.indexFile }),
        deletions,
      ));
    let position = 0;
    for await (const { tuples: all, createdBy } of readTuples(this.folder, file, this.schema)) {
      this.signal.throwIfAborted();
      const tuples = deleted === undefined ? all : all.filter(() => !deleted.has(position++));
      this.engine.noteOrigin(tuples, originOf(createdBy));
      if (tuples.length > 0) yield tuples;
    }
  }

  async columnsOf(schemaId: number): Promise<readonly Column[]> {
    if (!this.formerColumns.has(schemaId)) {
      const file = await this.folder.readJson<SchemaFile>(schemaPath(schemaId));
      if (file === undefined) throw this.folder.missing(schemaPath(schemaId));
      this.formerColumns.set(schemaId, columnsIn(file));
    }
    return this.formerColumns.get(schemaId)!;
  }

  /** The error has a cause, so a job restarts, and opens the table as it now is. */
  async checkSchemaStands(): Promise<void> {
    if (!(await this.folder.store.has(schemaPath(this.schema.id + 1)))) return;
    const cause = new Error('The schema has changed.');
    throw new MillraceError(`The table ${this.location} was altered while in use. Start again.`, {}, { cause });
  }

  /** The error for a file that was written when the table had another number of buckets than `count`. */
  otherBucketCount(count: number, file: FileEntry, consequence: string = ''): MillraceError {
    return new MillraceError(
      `The table ${this.location} has ${count} buckets, but ${this.pathOf(file)} was written for ` +
        `${file._TOTAL_BUCKETS}${consequence}. Overwrite that partition with the engine that changed 'bucket'.`,
    );
  }

  pause(ms: number = this.pollMs): Promise<void> {
    return setTimeout(ms, undefined, { signal: this.signal });
  }
}
