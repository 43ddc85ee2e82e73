/** What the worker that cuts a file into blocks shares with those that decode them. */
import type { BigIntStats } from 'node:fs';
import { MillraceError } from '../../base/errors.js';
import { type Footer, footerOf, rangesOf } from '../../formats/parquet/read/footer.js';
import { cannotRead } from '../files/list-files.js';
import { changedFile } from '../files/resume/file-kind.js';
import { differenceFrom, type RowPosition } from './stored/position.js';

/** What is known of a file that has been opened before. */
export type Known = Pick<RowPosition, 'row' | 'sizeBytes' | 'footerCrc'>;

/** It changes when the file is written to or replaced. */
export function stampOf({ ino, size, mtimeNs }: BigIntStats): string {
  return `${ino} ${size} ${mtimeNs}`;
}

/** Throws if the file is no longer the known one. */
export function checkedFooter(path: string, fd: number, sizeBytes: number, known: Known | undefined): Footer {
  const footer = known === undefined || known.sizeBytes === sizeBytes ? footerOf(rangesOf(fd), sizeBytes) : undefined;
  if (footer !== undefined && (known === undefined || known.footerCrc === footer.crc)) return footer;
  throw changedFile(path, differenceFrom(known!, sizeBytes));
}

/** Gives the file's name, and advice, to whatever `read` throws. */
export function inFile<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw problemIn(path, error);
  }
}

export function problemIn(path: string, error: unknown): MillraceError {
  if (error instanceof MillraceError || (error as NodeJS.ErrnoException).syscall) return cannotRead(path, error);
  const problem = `${path} cannot be read as Parquet (${(error as Error).message}).`;
  return new MillraceError(`${problem} Write it again, or leave it out of the pattern.`);
}
