/** Edits a table that Millrace wrote into the form that another engine would have left. */
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type FileMetaData, parquetMetadata } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { MANIFEST_LIST_SCHEMA, MANIFEST_SCHEMA } from '../../../src/connectors/paimon/format/manifest-records.js';
import { decodeAvro, encodeAvro } from '../../../src/formats/avro/container.js';
import { filesIn } from './support.js';

export function editJson(path: string, name: string, edit: (json) => unknown): void {
  const json = JSON.parse(readFileSync(join(path, name), 'utf8'));
  edit(json);
  writeFileSync(join(path, name), JSON.stringify(json));
}

export function setOptions(path: string, options: Record<string, string>): void {
  editJson(path, 'schema/schema-0', (schema) => Object.assign(schema.options, options));
}

/** Changes the footers of the data files there are, and the sizes that the manifests give for them. */
export async function editFooters(path: string, edit: (footer: FileMetaData) => unknown): Promise<void> {
  const sizes = new Map<string, number>();
  for (const name of filesIn(path, /parquet$/)) {
    const bytes = new Uint8Array(readFileSync(join(path, name)));
    const footer = parquetMetadata(bytes.buffer);
    const writer = new ByteWriter();
    writer.appendBytes(bytes.subarray(0, -8 - footer.metadata_length));
    edit(footer);
    for (const group of footer.row_groups) for (const chunk of group.columns) delete chunk.meta_data!.statistics;
    writeMetadata(writer, footer);
    writer.appendBytes(bytes.subarray(-4));
    writeFileSync(join(path, name), writer.getBytes());
    sizes.set(basename(name), writer.offset);
  }
  const resize = async (pattern: RegExp, schema: object): Promise<void> => {
    for (const name of filesIn(path, pattern)) {
      const records = await decodeAvro<{ _FILE?: Named } & Named>(schema, readFileSync(join(path, name)));
      for (const file of records.map((record) => record._FILE ?? record)) file._FILE_SIZE = sizes.get(file._FILE_NAME)!;
      const bytes = await encodeAvro(schema, records);
      writeFileSync(join(path, name), bytes);
      sizes.set(basename(name), bytes.length);
    }
  };
  await resize(/manifest-[^l]/, MANIFEST_SCHEMA);
  await resize(/manifest-list/, MANIFEST_LIST_SCHEMA);
  const unsized = { baseManifestListSize: null, deltaManifestListSize: null };
  for (const name of filesIn(path, /snapshot-\d+$/)) editJson(path, name, (json) => Object.assign(json, unsized));
}

interface Named {
  _FILE_NAME: string;
  _FILE_SIZE: number;
}
