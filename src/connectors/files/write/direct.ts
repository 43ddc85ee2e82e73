/** JSON Lines with no partitions and no rolling: what a worker has written is the file, and a rename publishes it. */
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../../base/disk.js';
import type { ConnectorContext, SinkWriter } from '../../../contracts/connector.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { jsonAdder } from '../../../formats/write/json-bytes.js';
import { unlessMissing } from './folder.js';
import { HiddenFile } from './hidden-file.js';

export const PREPARED_FILE_VERSION = 1;
/** The buffer is used for the next batch too, unless a huge record has made it larger than this. */
const KEPT_BYTES = 2 ** 20;

/** A durable hidden file, and the name that publishes it. Checkpoints store this, and tell it from a spool by `name`. */
export interface PreparedFile {
  readonly version: number;
  readonly dir: string;
  readonly hidden: string;
  readonly name: string;
}

export function directWriter(dir: string, context: ConnectorContext): SinkWriter<unknown, PreparedFile> {
  const file = new HiddenFile(dir, context);
  const addLine = jsonAdder('-0');
  let out = new ByteBuffer();
  return {
    write(records) {
      out.length = 0;
      for (let i = 0; i < records.length; i++) addLine(out, records[i]);
      if (out.length > 0) file.append(out.written);
      if (out.bytes.length > KEPT_BYTES) out = new ByteBuffer();
    },
    async prepare(checkpoint) {
      const sealed = await file.seal();
      const order = `${String(checkpoint).padStart(12, '0')}-${String(context.worker).padStart(3, '0')}`;
      if (sealed === undefined) return undefined;
      const name = `${context.run}-${order}-${sealed.id}.jsonl`;
      return { version: PREPARED_FILE_VERSION, dir, hidden: sealed.hidden, name };
    },
    close: () => file.discard(),
  };
}

export async function publishFiles(dir: string, prepared: readonly PreparedFile[]): Promise<void> {
  // A hidden file that is gone has been published before, whether or not a consumer has taken it since.
  for (const file of prepared) await unlessMissing(rename(join(dir, file.hidden), join(dir, file.name)));
  await unlessMissing(syncFolder(dir));
}
