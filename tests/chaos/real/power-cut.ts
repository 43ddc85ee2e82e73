/** Does to a dead job's files what a power cut may: whatever no fsync covered is lost, in whole or in part. */
import { randomUUID } from 'node:crypto';
import {
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import type { Durable } from './durable.js';
import { EVICTED_DIR, pick, type Random } from './life.js';

const PAGE_BYTES = 4096;

/** How many changes to folders were taken back, how many files lost their tail, and how many LMDBs were garbled. */
export type Losses = Record<'entries' | 'files' | 'databases', number>;

export class PowerCut {
  private readonly lossPercent: number;

  constructor(
    private readonly durable: Durable,
    private readonly random: Random,
    private readonly losses: Losses,
  ) {
    this.lossPercent = pick(random, [100, 100, 50]);
  }

  strike(): void {
    for (const top of this.durable.tops) this.cutFolder(top);
    this.durable.reset();
  }

  /** Evicted state mostly keeps its names and roots, because a garbled LMDB is harder to get right than a missing one. */
  private isLost(path: string): boolean {
    return this.random(100) < (path.includes(EVICTED_DIR) ? 10 : this.lossPercent);
  }

  private cutFolder(folder: string): void {
    this.revertEntries(folder);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) this.cutFolder(path);
      else if (entry.name === 'origin') this.cutOrigin(path);
      else if (entry.name.endsWith('.mdb')) this.garble(path);
      else if (!entry.name.endsWith('.root') || this.isLost(path)) this.cutTail(path);
    }
  }

  /** Each file's change of name is lost or kept on its own, and a rename is atomic. */
  private revertEntries(folder: string): void {
    const synced = new Map(Object.entries(this.durable.folders.get(folder)?.inodes ?? {}));
    const present = new Map(readdirSync(folder).map((name) => [name, statSync(join(folder, name)).ino]));
    const changed = (from: Map<string, number>, to: Map<string, number>) =>
      [...from].filter(([name, inode]) => to.get(name) !== inode);
    const [added, removed] = [changed(present, synced), changed(synced, present)];
    const names = new Map([...added, ...removed].map(([name, inode]) => [inode, name]));
    const lost = new Set([...names.keys()].filter((inode) => this.isLost(join(folder, names.get(inode)!))));
    for (const [name, inode] of added) {
      if (!lost.has(inode)) continue;
      rmSync(join(folder, name), { recursive: true });
      if (synced.has(name)) lost.add(synced.get(name)!);
    }
    for (const [name, inode] of removed) {
      const [kept, path] = [this.durable.keptPath(inode), join(folder, name)];
      // A folder has no second link, and stays removed.
      if (lost.has(inode) && existsSync(kept) && !existsSync(path)) linkSync(kept, path);
    }
    this.losses.entries += lost.size;
  }

  /** The length may reach the disk without the data, which then reads as zeros. */
  private cutTail(path: string): void {
    const { ino, size } = statSync(path);
    const syncedBytes = this.durable.files.get(ino)?.sizeBytes ?? 0;
    if (size <= syncedBytes) return;
    truncateSync(path, syncedBytes + this.random(2) * this.random(size - syncedBytes));
    if (this.random(3) === 0) truncateSync(path, size);
    this.losses.files++;
  }

  private garble(path: string): void {
    const { ino, mtimeMs } = statSync(path);
    if (this.durable.files.get(ino)?.modifiedMs === mtimeMs) return;
    const bytes = readFileSync(path);
    for (let offset = 0; offset < bytes.length; offset += PAGE_BYTES) {
      if (this.random(3) === 0) bytes.fill(this.random(256), offset, Math.min(offset + PAGE_BYTES, bytes.length));
    }
    writeFileSync(path, bytes);
    if (basename(path) === 'data.mdb') this.losses.databases++;
  }

  /** The machine's boot id cannot change here, so the one that was stored does. */
  private cutOrigin(path: string): void {
    const synced = this.durable.files.get(statSync(path).ino)?.text;
    const text = synced ?? (this.isLost(path) ? '' : readFileSync(path, 'utf8'));
    writeFileSync(path, text.replace(/("boot":\s*)"[^"]*"/, `$1"${randomUUID()}"`));
  }
}
