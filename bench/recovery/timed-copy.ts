import { copyFile, mkdir, open, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

/** Times a durable copy of a checkpoint folder's finished files, and removes the copy. */
export async function timedCopy(from: string, to: string): Promise<{ copyMs: number; sizeBytes: number }> {
  const names = (await readdir(from)).filter((name) => !name.endsWith('.unfinished'));
  await mkdir(to);
  let sizeBytes = 0;
  const startedAt = performance.now();
  for (const name of names) await copyFile(join(from, name), join(to, name));
  for (const name of names) {
    const file = await open(join(to, name), 'r+');
    await file.sync();
    sizeBytes += (await file.stat()).size;
    await file.close();
  }
  const copyMs = Math.ceil(performance.now() - startedAt);
  await rm(to, { recursive: true });
  return { copyMs, sizeBytes };
}
