/** Finds the rotations of a path on disk, and puts them in order. */
import { basename, dirname } from 'node:path';
import { isCompressed, isRotationOf, uncompressed } from '../../rotated-names.js';
import { type DiskFile, filesIn } from './disk-file.js';

/**
 * The rotations of `path`, oldest first. A name such as `app-1.log` may be a file in its own right, so it counts only
 * if it differs by digits alone from `movedTo`, where the followed file is known to have gone.
 */
export function rotationsOf(path: string, movedTo?: DiskFile): DiskFile[] {
  const base = basename(path);
  const shape = movedTo && shapeOf(movedTo.path) !== shapeOf(path) ? shapeOf(movedTo.path) : undefined;
  const isNumbered = (name: string): boolean => isRotationOf(base, name);
  const files = filesIn(
    dirname(path),
    (name) => isNumbered(name) || (shape !== undefined && shapeOf(name) === shape),
  ).filter((file) => isNumbered(basename(file.path)) || file.modifiedMs >= movedTo!.modifiedMs);
  // A compressed file may bear the time of its compression, which is after later files were last written to.
  const isMixed = new Set(files.map((file) => isCompressed(file.path))).size > 1;
  return files.sort((a, b) => (isMixed ? 0 : a.modifiedMs - b.modifiedMs) || compareNames(a.path, b.path, base));
}

export function shapeOf(path: string): string {
  return basename(uncompressed(path)).replace(/\d+/g, '0');
}

/** A higher count is older, and a higher date is newer. */
function compareNames(a: string, b: string, base: string): number {
  const order = uncompressed(a).localeCompare(uncompressed(b), 'en', { numeric: true });
  return /\d{4}/.test(basename(a).replace(base, '')) ? order : -order;
}
