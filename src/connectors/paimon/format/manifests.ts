/** Reading and writing the manifests of one table, and their lists. */
import { randomUUID } from 'node:crypto';
import { MillraceError } from '../../../base/errors.js';
import { decodeAvro, encodeAvro } from '../../../formats/avro/container.js';
import type { TableFolder } from '../folder.js';
import { deserializeRow } from './binary-row.js';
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

export function manifestPath(name: string): string {
  return `manifest/${name}`;
}

async function readRecords<T>(
  folder: TableFolder,
  schema: object,
  name: string,
  sizeBytes?: number | null,
): Promise<T[]> {
  const path = manifestPath(name);
  const bytes = await folder.readWhole(path, sizeBytes ?? undefined);
  return decodeAvro<T>(schema, bytes).catch((error: Error) => Promise.reject(folder.damaged(path, error.message)));
}

export async function readList(
  folder: TableFolder,
  name: string | null | undefined,
  sizeBytes?: number | null,
): Promise<ManifestRef[]> {
  return name ? readRecords<ManifestRef>(folder, MANIFEST_LIST_SCHEMA, name, sizeBytes) : [];
}

/** In order. */
export async function readEntries(folder: TableFolder, manifests: readonly ManifestRef[]): Promise<FileEntry[]> {
  const parts: FileEntry[][] = [];
  for (let at = 0; at < manifests.length; at += READS_AT_ONCE) {
    const some = manifests.slice(at, at + READS_AT_ONCE);
    parts.push(
      ...(await Promise.all(
        some.map((ref) => readRecords<FileEntry>(folder, MANIFEST_SCHEMA, ref._FILE_NAME, ref._FILE_SIZE)),
      )),
    );
  }
  const entries = parts.flat();
  if (!entries.some(({ _FILE }) => _FILE._EXTERNAL_PATH)) return entries;
  throw new MillraceError(`The table ${folder.location} has files at external paths, which Millrace does not support.`);
}

/** Writes the files of one try at a commit, and can take them back. */
export class ManifestWriter {
  private readonly id = randomUUID();
  private readonly written: string[] = [];

  constructor(
    private readonly folder: TableFolder,
    private readonly schema: Schema,
  ) {}

  /** None, if there are no entries. */
  async manifests(entries: readonly FileEntry[]): Promise<ManifestRef[]> {
    if (entries.length === 0) return [];
    const { partition, id } = this.schema;
    const { name, sizeBytes } = await this.write('manifest', MANIFEST_SCHEMA, entries);
    const added = entries.filter(({ _KIND }) => _KIND === ADDED).length;
    const partitions = entries.map(({ _PARTITION }) => deserializeRow(partition, _PARTITION));
    return [
      {
        ...{ _VERSION: RECORD_VERSION, _FILE_NAME: name, _FILE_SIZE: sizeBytes, _SCHEMA_ID: id },
        ...{ _NUM_ADDED_FILES: added, _NUM_DELETED_FILES: entries.length - added },
        _PARTITION_STATS: new StatsCollector(partition).add(partitions).stats,
      },
    ];
  }

  list(manifests: readonly ManifestRef[]): Promise<{ name: string; sizeBytes: number }> {
    return this.write('manifest-list', MANIFEST_LIST_SCHEMA, manifests);
  }

  discard(): Promise<void> {
    return this.folder.removeAll(this.written.map(manifestPath));
  }

  private async write(
    prefix: string,
    schema: object,
    records: readonly object[],
  ): Promise<{ name: string; sizeBytes: number }> {
    const name = `${prefix}-${this.id}-${this.written.length}`;
    this.written.push(name);
    const bytes = await encodeAvro(schema, records);
    await this.folder.store.write(manifestPath(name), bytes);
    return { name, sizeBytes: bytes.length };
  }
}
