/** The names that log rotation gives to a file's earlier generations. */
import { basename, dirname } from 'node:path';
import { type DiskFile, filesIn } from './disk-file.js';

const COMPRESSED = /\.(gz|bz2|xz|zst|lz4|zip|Z)$/;
const SUFFIX = /^[-._]\d[-._:T\d]*$/;

export function isCompressed(path: string): boolean {
  return COMPRESSED.test(path);
}

/** Whether `name` is `base` and then a number or a date, as in `app.log.1` and `app.log-20260131.gz`. */
function isRotationOf(base: string, name: string): boolean {
  // `host-10` and `host-10.2` are more likely two files than one.
  if (!name.startsWith(base) || /\d$/.test(base)) return false;
  return SUFFIX.test(name.slice(base.length).replace(COMPRESSED, ''));
}

/** The path of which this one would be a rotation. */
export function baseOf(path: string): string | undefined {
  const base = path.replace(COMPRESSED, '').replace(/[-._]\d[-._:T\d]*$/, '');
  return isRotationOf(base, path) ? base : undefined;
}

/**
 * The rotations of `path`, oldest first. A name such as `app-1.log` may be a file in its own right, so it counts only
 * if it differs by digits alone from `movedTo`, where the followed file is known to have gone.
 */
export function rotationsOf(path: string, movedTo?: DiskFile): DiskFile[] {
  const base = basename(path);
  const shape = movedTo && shapeOf(movedTo.path) !== shapeOf(path) ? shapeOf(movedTo.path) : undefined;
  const isNumbered = (name: string): boolean => isRotationOf(base, name);
  return filesIn(dirname(path), (name) => isNumbered(name) || (shape !== undefined && shapeOf(name) === shape))
    .filter((file) => isNumbered(basename(file.path)) || file.modifiedMs >= movedTo!.modifiedMs)
    .sort((a, b) => a.modifiedMs - b.modifiedMs || compareNames(a.path, b.path));
}

function shapeOf(path: string): string {
  return basename(path).replace(/\d+/g, '0');
}

/** File times are coarse. Among equals, a higher count is older, and a higher date is newer. */
function compareNames(a: string, b: string): number {
  const order = a.localeCompare(b, 'en', { numeric: true });
  return /\d{4}/.test(a.slice(baseOf(a)?.length ?? dirname(a).length)) ? order : -order;
}
