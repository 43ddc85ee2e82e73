/** What a checkpoint holds of a table's output. This is a stored format. */

import { MillraceError } from '../../../base/errors.js';
import { decodeAvro, encodeAvro } from '../../../formats/avro/container.js';
import { checkVersion } from '../../stored-version.js';
import { type FileEntry, MANIFEST_SCHEMA } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import type { Written } from '../write/files.js';

const VERSION = 1;

export interface PreparedFiles {
  readonly version: number;
  /** This and `changelog` are each encoded as a manifest. */
  readonly files: Uint8Array;
  readonly changelog: Uint8Array | undefined;
}

export async function packFiles({ files, changelog }: Written): Promise<PreparedFiles> {
  return {
    version: VERSION,
    files: await encodeAvro(MANIFEST_SCHEMA, files),
    changelog: changelog.length === 0 ? undefined : await encodeAvro(MANIFEST_SCHEMA, changelog),
  };
}

export async function unpackFiles(all: readonly PreparedFiles[]): Promise<Written> {
  for (const { version } of all) checkVersion('output for a Paimon table', version, VERSION);
  const decode = async (list: 'files' | 'changelog'): Promise<FileEntry[]> => {
    const manifests = all.map((each) => (each[list] ? decodeAvro<FileEntry>(MANIFEST_SCHEMA, each[list]) : []));
    return (await Promise.all(manifests)).flat();
  };
  return { files: await decode('files'), changelog: await decode('changelog') };
}

/** A restart checks this, since a snapshot that reaches a missing file would spoil the table for all its readers. */
export async function checkStillThere(table: Table, { files, changelog }: Written): Promise<void> {
  for (const entry of [...files, ...changelog]) {
    if (await table.folder.store.has(table.pathOf(entry))) continue;
    throw new MillraceError(
      `The checkpoint has output to commit to the table ${table.location}, which lacks its file ${table.pathOf(entry)}. ` +
        'Was the table moved, replaced or cleared of orphans while the job was down? Restore it, or give the sink a new ' +
        'id and `discard` the old one to go on without that output.',
    );
  }
}
