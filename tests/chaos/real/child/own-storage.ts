/** A storage written against the public contract. It names files as the built-in one does, so faults find both. */
import { mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { CheckpointStorage } from 'millrace';

const UNFINISHED = '.unfinished';

export async function ownStorage(location: string): Promise<CheckpointStorage> {
  await mkdir(location, { recursive: true });
  for (const name of await readdir(location)) if (name.endsWith(UNFINISHED)) await rm(join(location, name));
  // A write that a kill cut short must be durable before it is listed.
  for (const folder of [location, dirname(location)]) await syncFolder(folder);
  return {
    location,
    list: async () => (await readdir(location)).filter((name) => !name.endsWith(UNFINISHED)),
    async write(name, chunks) {
      const path = join(location, name);
      const file = await open(path + UNFINISHED, 'w');
      try {
        for await (const chunk of chunks) await file.appendFile(chunk);
        await file.sync();
        await rename(path + UNFINISHED, path);
      } finally {
        await file.close();
        await rm(path + UNFINISHED, { force: true });
        await syncFolder(location);
      }
    },
    size: async (name) => (await stat(join(location, name))).size,
    async read(name, offset, sizeBytes) {
      const file = await open(join(location, name), 'r');
      const bytes = new Uint8Array(sizeBytes);
      const { bytesRead } = await file.read(bytes, 0, sizeBytes, offset).finally(() => file.close());
      return bytes.subarray(0, bytesRead);
    },
    remove: (name) => rm(join(location, name), { force: true }),
  };
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}
