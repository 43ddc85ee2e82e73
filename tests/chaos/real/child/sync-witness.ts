/** Sees what an fsync that is about to begin will have made durable. */
import { linkSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ATTIC_DIR } from '../life.js';
import type { FileSync, FolderSync } from '../logs.js';

const kept = new Set<number>();

/** Undefined if the file has been removed. */
export function witness(path: string): FileSync | FolderSync | undefined {
  const stats = keep(path);
  if (stats === undefined) return undefined;
  if (stats.isDirectory()) return witnessFolder(path);
  const sync = { inode: stats.ino, sizeBytes: stats.size, modifiedMs: stats.mtimeMs };
  return basename(path) === 'origin' ? { ...sync, text: readFileSync(path, 'utf8') } : sync;
}

/** Other threads rename meanwhile, so a listing holds only if the next is the same. */
function witnessFolder(folder: string): FolderSync {
  for (;;) {
    const beganNs = Number(process.hrtime.bigint());
    const names = readdirSync(folder);
    const inodes = names.map((name) => [name, keep(join(folder, name))?.ino] as const);
    if (inodes.some(([, inode]) => inode === undefined) || String(readdirSync(folder)) !== String(names)) continue;
    return { folder, beganNs, inodes: Object.fromEntries(inodes) as Record<string, number> };
  }
}

/** A second link lets a power cut bring a removed file back, and keeps its inode from being given to another. */
function keep(path: string): Stats | undefined {
  try {
    const stats = statSync(path);
    if (stats.isFile() && !kept.has(stats.ino)) link(path, stats.ino);
    return stats;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

function link(path: string, inode: number): void {
  try {
    linkSync(path, join(ATTIC_DIR, String(inode)));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  kept.add(inode);
}
