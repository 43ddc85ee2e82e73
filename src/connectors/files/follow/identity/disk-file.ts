/** Identifies files by inode, so that they are recognised after a rename. */

import { type BigIntStats, closeSync, fstatSync, openSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readUpTo } from '../../../../formats/read-range.js';
import { FileContent } from '../../file-content.js';
import { birthOf } from '../../stored/facts.js';

/** A regular file at one moment. */
export interface DiskFile {
  readonly path: string;
  /** The inode, and the time of birth because inodes are reused at once. Device numbers change between boots. */
  readonly id: string;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
  /** 0 where the system does not tell. */
  readonly bornMs: number;
}

function describe(path: string, stats: BigIntStats): DiskFile {
  const bornNs = birthOf(stats);
  const id = `${stats.ino.toString(36)}-${bornNs.toString(36)}`;
  return { path, id, sizeBytes: Number(stats.size), modifiedMs: toMs(stats.mtimeNs), bornMs: toMs(bornNs) };
}

function toMs(timeNs: bigint): number {
  return Number(timeNs / 1000n) / 1000;
}

function unlessCode<Result>(codes: readonly string[], attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

export function unlessMissing<Result>(attempt: () => Result): Result | undefined {
  return unlessCode(['ENOENT', 'ENOTDIR', 'ELOOP'], attempt);
}

/** A folder of logs holds other owners' files too. */
export function unlessForbidden<Result>(attempt: () => Result): Result | undefined {
  return unlessCode(['EACCES'], attempt);
}

export function fileAt(path: string): DiskFile | undefined {
  const stats = unlessMissing(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats?.isFile() ? describe(path, stats) : undefined;
}

/** A folder's times move in ticks, so a listing from the tick of its last change may go stale without a sign. */
const CLOCK_TICK_MS = 20;
const LISTING_LIFE_MS = 100;
let lastListing: { folder: string; changedMs: number; listedMs: number; names: readonly string[] } | undefined;

/** The splits of one folder look at it in the same turn, and share one listing while it is unchanged. */
export function namesIn(folder: string): readonly string[] {
  const changedMs = unlessMissing(() => statSync(folder))?.ctimeMs ?? 0;
  const listedMs = Date.now();
  const last = lastListing;
  if (last?.folder === folder && last.changedMs === changedMs && listedMs - last.listedMs < LISTING_LIFE_MS) {
    return last.names;
  }
  const names = unlessMissing(() => readdirSync(folder)) ?? [];
  // Some file systems count whole seconds.
  const isSettled = changedMs % 1000 !== 0 && listedMs - changedMs > CLOCK_TICK_MS;
  lastListing = isSettled ? { folder, changedMs, listedMs, names } : undefined;
  return names;
}

/** A folder that never stops changing is taken as it is after so many looks. */
const MAX_LOOKS = 4;

/** It looks again if the folder changes meanwhile, since a file that is renamed during a look may be missed. */
export function filesIn(folder: string, isWanted: (name: string) => boolean = () => true): DiskFile[] {
  for (let count = 1; ; count++) {
    const stamp = stampOf(folder);
    const names = namesIn(folder).filter(isWanted);
    const files = names.flatMap((name) => fileAt(join(folder, name)) ?? []);
    if (count === MAX_LOOKS || stampOf(folder) === stamp) return files;
  }
}

/** A copy, or a line, that has not grown for this long is taken to be whole. */
export const QUIET_MS = 5000;

export function isQuiet({ modifiedMs }: DiskFile): boolean {
  return Date.now() - modifiedMs >= QUIET_MS;
}

/** Changes when the file or folder at `path` does. It is all that an idle poll costs. */
export function stampOf(path: string): string {
  const stats = unlessMissing(() => statSync(path, { throwIfNoEntry: false }));
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}

/** Thrown when a file was moved after it was seen. The caller looks again. */
export class Moved {}

export function untilStill<Result>(look: () => Result): Result {
  for (;;) {
    try {
      return look();
    } catch (error) {
      if (!(error instanceof Moved)) throw error;
    }
  }
}

export class OpenFile {
  private readonly fd: number;

  constructor({ path, id }: DiskFile) {
    const fd = unlessMissing(() => openSync(path, 'r'));
    if (fd === undefined) throw new Moved();
    this.fd = fd;
    if (this.describe(path).id === id) return;
    this.close();
    throw new Moved();
  }

  describe(path: string): DiskFile {
    return describe(path, fstatSync(this.fd, { bigint: true }));
  }

  get isDeleted(): boolean {
    return fstatSync(this.fd).nlink === 0;
  }

  /** Gives fewer bytes if the file ends first. */
  read(start: number, end: number): Buffer {
    return readUpTo(this.fd, start, end);
  }

  content(sizeBytes?: number): FileContent {
    return new FileContent(this.fd, sizeBytes);
  }

  close(): void {
    closeSync(this.fd);
  }
}

export function withOpen<Result>(file: DiskFile, use: (open: OpenFile) => Result): Result {
  const open = new OpenFile(file);
  try {
    return use(open);
  } finally {
    open.close();
  }
}
