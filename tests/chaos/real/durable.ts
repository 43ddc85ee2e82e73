/** What of a trial's folder is known to be on the disk. It spans lives, since a kill syncs nothing. */
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ATTIC_DIR } from './life.js';
import type { FileSync, FolderSync } from './logs.js';

export class Durable {
  readonly files = new Map<number, FileSync>();
  readonly folders = new Map<string, FolderSync>();
  /** The folders that a power cut affects. They themselves were there long before. */
  readonly tops: readonly string[];
  private readonly attic: string;

  constructor(root: string, tops: readonly string[]) {
    this.attic = join(root, ATTIC_DIR);
    this.tops = tops.map((top) => join(root, top));
    for (const folder of [this.attic, ...this.tops]) mkdirSync(folder, { recursive: true });
  }

  /** A link to a file that was ever synced or in a synced folder, even if it has been removed since. */
  keptPath(inode: number): string {
    return join(this.attic, String(inode));
  }

  add(syncs: readonly (FileSync | FolderSync)[]): void {
    for (const sync of syncs) {
      if ('inode' in sync) this.files.set(sync.inode, sync);
      else if (sync.beganNs > (this.folders.get(sync.folder)?.beganNs ?? 0)) this.folders.set(sync.folder, sync);
    }
    this.forgetRemoved();
  }

  /** After a power cut, all that is left is on the disk. */
  reset(): void {
    this.files.clear();
    this.folders.clear();
    rmSync(this.attic, { recursive: true });
    mkdirSync(this.attic);
    for (const top of this.tops) this.adopt(top);
  }

  private adopt(path: string): number {
    const stats = statSync(path);
    const inode = stats.ino;
    if (stats.isDirectory()) {
      const inodes = Object.fromEntries(readdirSync(path).map((name) => [name, this.adopt(join(path, name))]));
      this.folders.set(path, { folder: path, beganNs: 0, inodes });
    } else {
      linkSync(path, this.keptPath(inode));
      const text = path.endsWith('/origin') && { text: readFileSync(path, 'utf8') };
      this.files.set(inode, { inode, sizeBytes: stats.size, modifiedMs: stats.mtimeMs, ...text });
    }
    return inode;
  }

  private forgetRemoved(): void {
    const listed = new Set([...this.folders.values()].flatMap(({ inodes }) => Object.values(inodes)));
    for (const inode of readdirSync(this.attic).map(Number)) {
      if (listed.has(inode) || statSync(this.keptPath(inode)).nlink > 1) continue;
      rmSync(this.keptPath(inode));
      this.files.delete(inode);
    }
  }
}
