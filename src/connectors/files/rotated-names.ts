/** The names that log rotation, and copying, give to a file. */
import { basename, extname } from 'node:path';

const COMPRESSED = /\.(gz|bz2|xz|zst|lz4|zip|Z)$/;
const SUFFIX = /^[-._]\d[-._:T\d]*$/;
/** What editors and copying tools call the file that they have replaced. */
const BACKUP = /^\.|(~|\.(bak|backup|orig|save|tmp))$/;

export function isCompressed(path: string): boolean {
  return COMPRESSED.test(path);
}

export function uncompressed(path: string): string {
  return path.replace(COMPRESSED, '');
}

export function isBackup(path: string): boolean {
  return BACKUP.test(basename(path));
}

/** Whether `name` is `base` and then a number or a date, as in `app.log.1` and `app.log-20260131.gz`. */
export function isRotationOf(base: string, name: string): boolean {
  return name.startsWith(base) && SUFFIX.test(uncompressed(name.slice(base.length)));
}

/** The path of which this one would be a rotation. */
export function baseOf(path: string): string | undefined {
  const base = uncompressed(path).replace(/[-._]\d[-._:T\d]*$/, '');
  return !endsInDigit(base) && isRotationOf(base, path) ? base : undefined;
}

/** `host-10` and `host-10.2` are more likely two files than one, so a pattern that matches both gives two splits. */
export function endsInDigit(path: string): boolean {
  return /\d$/.test(path);
}

/** Whether a file has been renamed to a name with one more number or date in it, such as `app-1.log`. */
export function hasGainedNumber(movedTo: string, path: string): boolean {
  const countIn = (name: string): number => basename(name).match(/\d+/g)?.length ?? 0;
  return !isBackup(movedTo) && countIn(movedTo) > countIn(path);
}

/** The path without its extension, and without `.gz`. */
export function stemOf(path: string): string {
  const plain = uncompressed(path);
  return plain.slice(0, plain.length - extname(plain).length);
}

/** The stems of the files that this one may be named after: each run of whole words in its name. */
export function stemsIn(path: string): string[] {
  const name = basename(path);
  const folder = path.slice(0, path.length - name.length);
  const words = [...name.matchAll(/[\p{L}\p{N}]+/gu)].map(({ index, 0: word }) => [index, index + word.length]);
  const runs = words.flatMap(([start], first) => words.slice(first).map(([, end]) => folder + name.slice(start, end)));
  return [...new Set([stemOf(path), ...runs])];
}

/** Whether a file is named as a copy of another is: `app-old.log`, `app.log.bak` or `app.log.gz` beside `app.log`. */
export function isNamedAfter(path: string, original: string): boolean {
  const stem = stemOf(original);
  return basename(path).includes(basename(stem)) && stemsIn(path).includes(stem);
}
