/**
 * Whether an LMDB that is never synced can be trusted. It can while the machine has not restarted, and afterwards only
 * if a clean stop synced it. A copy cannot: it may have been taken in the middle of a write.
 */
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { open, readdir } from 'node:fs/promises';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { syncFolder } from '../../../base/disk.js';

/** Of the folder's layout. Another one is rebuilt, not migrated. */
const VERSION = 1;
const BOOT_ID = '/proc/sys/kernel/random/boot_id';

/** Without an id, the minute of the boot stands for one. A clock that has been set only costs a rebuild. */
function bootId(): string {
  return existsSync(BOOT_ID)
    ? readFileSync(BOOT_ID, 'utf8').trim()
    : String(Math.round((Date.now() / 1000 - uptime()) / 60));
}

/** `boot` is null if the folder has been synced. */
function describe(folder: string, boot: string | null): string {
  return JSON.stringify({ version: VERSION, boot, inode: statSync(folder).ino });
}

export function isTrusted(folder: string): boolean {
  const path = join(folder, 'origin');
  if (!existsSync(path) || !existsSync(join(folder, 'data.mdb'))) return false;
  return [describe(folder, bootId()), describe(folder, null)].includes(readFileSync(path, 'utf8'));
}

/** Before the first write of a run. */
export function claim(folder: string): void {
  writeFileSync(join(folder, 'origin'), describe(folder, bootId()), { flush: true });
}

export function removeStore(folder: string): void {
  // First what vouches for the rest, in case the process dies half-way.
  rmSync(join(folder, 'origin'), { force: true });
  rmSync(folder, { recursive: true, force: true });
}

/** After the last write of a run. */
export async function settle(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    // Closing any descriptor of LMDB's lock file would release the process's locks on it.
    if (name === 'lock.mdb') continue;
    const file = await open(join(folder, name), 'r+');
    await file.sync().finally(() => file.close());
  }
  await syncFolder(folder);
  writeFileSync(join(folder, 'origin'), describe(folder, null), { flush: true });
}
