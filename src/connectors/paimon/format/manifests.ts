/** Reading and writing the manifests of one table, and their lists. */
import { randomUUID } from 'node:crypto';
import { MillraceError } from '../../../base/errors.js';
import { decodeAvro, encodeAvro, UnsupportedCodec } from '../../../formats/avro/container.js';
import { slicesOf } from '../../lists.js';
import type { TableFolder } from '../folder.js';
import { deserializeRow } from './binary-row.js';
import { INDEX_MANIFEST_SCHEMA, type IndexEntry } from './index-manifest.js';
import {
  ADDED,
  type FileEntry,
  MANIFEST_LIST_SCHEMA,
  MANIFEST_SCHEMA,
  type ManifestRef,
  RECORD_VERSION,
} from './manifest-records.js';
import type { Schema } from './schema.js';
import { StatsCollector } from './stats.js';

const READS_AT_ONCE = 8;
export const MANIFEST_ENTRIES = 20_000;

type WrittenFile = { readonly name: string; readonly sizeBytes: number };

export function manifestPath(name: string): string {
  return `manifest/${name}`;
}

export async function readRecords<T>(
  folder: TableFolder,
  schema: object,
  name: string,
  sizeBytes?: number | null,
): Promise<T[]> {
  const path = manifestPath(name);
  const bytes = await folder.readWhole(path, sizeBytes ?? undefined);
  return decodeAvro<T>(schema, bytes).catch((error: Error) => {
    if (!(error instanceof UnsupportedCodec)) throw folder.damaged(path, error.message);
    throw new MillraceError(
      `Millrace cannot read the file ${path} of the table ${folder.location}, since ${error.message}. Set ` +
        "'manifest.compression' to zstd, and have Paimon compact the manifests.",
    );
  });
}

export async function readIndex(folder: TableFolder, name: string | null | undefined): Promise<IndexEntry[]> {
  const entries = name ? await readRecords<IndexEntry>(folder, INDEX_MANIFEST_SCHEMA, name) : [];
  if (entries.some(({ _EXTERNAL_PATH }) => _EXTERNAL_PATH)) throw externalPaths(folder);
  return entries;
}

function externalPaths({ location }: TableFolder): MillraceError {
  return new MillraceError(`The table ${location} has files at external paths, which Millrace does not support.`);
}

/** The entries come in the order of their manifests. */
export async function readEntries(folder: TableFolder, manifests: readonly ManifestRef[]): Promise<FileEntry[]> {
  const parts: FileEntry[][] = [];
  for (const some of slicesOf(manifests, READS_AT_ONCE)) {
    const reads = some.map((ref) => readRecords<FileEntry>(folder, MANIFEST_SCHEMA, ref._FILE_NAME, ref._FILE_SIZE));
    parts.push(...(await Promise.all(reads)));
  }
  const entries = parts.flat();
  if (entries.some(({ _FILE }) => _FILE._EXTERNAL_PATH)) throw externalPaths(folder);
  return entries;
}

/** Writes the files of one try at a commit, and can take them back. */
export class ManifestWriter {
  private readonly id = randomUUID();
  private readonly written: string[] = [];

  constructor(
    private readonly folder: TableFolder,
    private readonly schema: Schema,
  ) {}

  /** Writes the entries to as many manifests as they need, and then the list of those. */
  async listOfEntries(all: readonly FileEntry[]): Promise<WrittenFile> {
    const { partition, id } = this.schema;
    const manifests: ManifestRef[] = [];
    for (const entries of slicesOf(all, MANIFEST_ENTRIES)) {
      const { name, sizeBytes } = await this.write('manifest', MANIFEST_SCHEMA, entries);
      const added = entries.filter(({ _KIND }) => _KIND === ADDED).length;
      const partitions = entries.map(({ _PARTITION }) => deserializeRow(partition, _PARTITION));
      manifests.push({
        ...{ _VERSION: RECORD_VERSION, _FILE_NAME: name, _FILE_SIZE: sizeBytes, _SCHEMA_ID: id },
        ...{ _NUM_ADDED_FILES: added, _NUM_DELETED_FILES: entries.length - added },
        _PARTITION_STATS: new StatsCollector(partition).add(partitions).stats,
      });
    }
    return this.list(manifests);
  }

  list(manifests: readonly ManifestRef[]): Promise<WrittenFile> {
    return this.write('manifest-list', MANIFEST_LIST_SCHEMA, manifests);
  }

  index(entries: readonly IndexEntry[]): Promise<WrittenFile> {
    return this.write('index-manifest', INDEX_MANIFEST_SCHEMA, entries);
  }

  discard(): Promise<void> {
    return this.folder.removeAll(this.written.map(manifestPath));
  }

  private async write(prefix: string, schema: object, records: readonly object[]): Promise<WrittenFile> {
    const name = `${prefix}-${this.id}-${this.written.length}`;
    this.written.push(name);
    const bytes = await encodeAvro(schema, records);
    await this.folder.store.write(manifestPath(name), bytes);
    return { name, sizeBytes: bytes.length };
  }
}
