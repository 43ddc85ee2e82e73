/**
 * Decides whether an unsynced LMDB can be trusted. It can until the machine reboots, and afterwards only if a clean
 * stop synced it. A copy of the folder is never trusted: it may have been taken in the middle of a write.
 */
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { open, readdir } from 'node:fs/promises';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { syncFolder } from '../../../base/disk.js';

/** The version of the folder's layout. A store of another version is rebuilt, not migrated. */
const VERSION = 2;
const BOOT_ID = '/proc/sys/kernel/random/boot_id';

/** Where the system has no boot id, the minute of the boot serves as one. A clock change then only costs a rebuild. */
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

/** Records that the store is unsynced and belongs to this boot. Call it before the first write of a run. */
export function claim(folder: string): void {
  writeFileSync(join(folder, 'origin'), describe(folder, bootId()), { flush: true });
}

export function removeStore(folder: string): void {
  // The origin file goes first, so that a half-removed store is never trusted.
  rmSync(join(folder, 'origin'), { force: true });
  rmSync(folder, { recursive: true, force: true });
}

/** Syncs the store, so that it is trusted after a reboot. Call it after the last write of a run. */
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
