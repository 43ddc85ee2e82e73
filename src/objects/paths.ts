/** What every store asks of its arguments, so that a path which works in a folder works in a bucket. */
import { MillraceError, show } from '../base/errors.js';
import type { ByteRange } from './store.js';

const RESERVED = process.platform === 'win32' ? /[\0\\:]/ : /\0/;

export function isPlainPath(path: string): boolean {
  return path.isWellFormed() && !RESERVED.test(path) && path.split('/').every((name) => !/^\.{0,2}$/.test(name));
}

export function checkPath(path: string, location: string): void {
  if (isPlainPath(path)) return;
  throw new MillraceError(
    `${show(path)} is not a path inside ${location}. Use names joined by "/", none of them empty, "." or "..".`,
  );
}

/** What the path of every file below `folder` starts with. */
export function prefixOf(folder: string, location: string): string {
  if (folder === '') return '';
  checkPath(folder, location);
  return `${folder}/`;
}

export function checkRange(range: ByteRange | undefined, path: string): void {
  if (range === undefined || [range.offset, range.sizeBytes].every((n) => Number.isSafeInteger(n) && n >= 0)) return;
  throw new MillraceError(`Cannot read ${show(range)} of ${show(path)}. Give whole numbers, 0 or more.`);
}
