import { BrokenRule } from '../../base/errors.js';
import type { CheckpointFiles } from '../../checkpoint/store/files.js';
import { DamagedFile } from '../../checkpoint/stored/envelope.js';
import { S3Store } from '../../objects/s3/store.js';

/** `s3Storage` would not do: its first listing takes the prefix over, which fails a job that runs there. */
export function readOnlyS3Files(location: string): CheckpointFiles {
  const store = new S3Store(location, {});
  const refuse = (): never => {
    throw new BrokenRule('These checkpoint files are only read.');
  };
  const files: CheckpointFiles = {
    location: store.location,
    async list() {
      const names: string[] = [];
      for await (const { path } of store.list('')) if (!path.includes('/')) names.push(path);
      return names;
    },
    async open(name) {
      const sizeBytes = await store.size(name);
      if (sizeBytes === undefined) throw new DamagedFile(files, name, 'it is missing');
      const read = async (target: Uint8Array, offset: number): Promise<void> => {
        const bytes = await store.read(name, { offset, sizeBytes: target.length });
        if (bytes?.length !== target.length) throw new DamagedFile(files, name, 'it is missing or cut short');
        target.set(bytes);
      };
      return { sizeBytes, read, close: async () => {} };
    },
    create: refuse,
    remove: refuse,
  };
  return files;
}
