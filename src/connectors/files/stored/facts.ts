/** What the file system says about a file. A position keeps it, to find the file again and to see that it is unchanged. */
import { type BigIntStats, realpathSync, statSync } from 'node:fs';
import { relative } from 'node:path';

export interface FileFacts {
  /** Absolute, with no symbolic link in it. */
  readonly path: string;
  /** The path relative to the working folder, which stays true when a job is moved together with its data. */
  readonly relativePath: string;
  /** Survives a renaming, and is shared by hard links. */
  readonly id: string;
  readonly sizeBytes: number;
  /** Survives `gzip`, and a move to another disk. */
  readonly modifiedMs: number;
  /** Changes with every write. Empty if the file was so fresh that a write might not have changed it. */
  readonly stamp: string;
  /** The stamp of the file's zipped or unzipped copy, if that was found to hold nothing more. */
  readonly twinStamp?: string;
}

/** A file's times move in steps of a few milliseconds, or on some file systems of up to two seconds. */
const FINE_STEP_MS = 20;
const COARSE_STEP_MS = 2000;

export function factsOf(name: string, stats: BigIntStats): FileFacts {
  const { ino, size, mtimeMs, mtimeNs, ctimeMs, ctimeNs } = stats;
  const path = realpathSync.native(name);
  const isSettled = Date.now() - Number(ctimeMs) > (ctimeNs % 1_000_000_000n === 0n ? COARSE_STEP_MS : FINE_STEP_MS);
  return {
    path,
    relativePath: relative('.', path),
    id: idOf(stats),
    sizeBytes: Number(size),
    modifiedMs: Number(mtimeMs),
    stamp: isSettled ? compact(ino, size, mtimeNs, ctimeNs) : '',
  };
}

let knowsBirths: boolean | undefined;

/** Where the system call for it is missing, Node gives the time of the last change as the time of birth. */
export function birthOf(stats: BigIntStats): bigint {
  knowsBirths ??= ['/', '.', process.execPath]
    .map((path) => statSync(path))
    .some(({ birthtimeMs, ctimeMs }) => birthtimeMs !== ctimeMs);
  return knowsBirths ? stats.birthtimeNs : 0n;
}

/** An inode's number is used again after a deletion, so it takes a time too. A device's number may change at a reboot. */
export function idOf(stats: BigIntStats): string {
  return compact(stats.ino, birthOf(stats) || stats.mtimeNs);
}

function compact(...numbers: readonly bigint[]): string {
  return numbers.map((number) => number.toString(36)).join('-');
}
