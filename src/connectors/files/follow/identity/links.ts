/** Where paths lead. A log rotates in the folder of a link's target, and not in that of the link. */
import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, parse, resolve, sep } from 'node:path';
import { uncompressed } from '../../rotated-names.js';
import { namesIn, unlessMissing } from './disk-file.js';
import { shapeOf } from './rotations.js';

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Gives one absolute path for all spellings of a path. A link in its last part is not followed. */
export function locationOf(path: string): string {
  return join(unlessMissing(() => realpathSync.native(dirname(path))) ?? resolve(dirname(path)), basename(path));
}

/** The end of a path's chain of links, whether or not a file is there. */
export function targetOf(path: string): string {
  let target = locationOf(path);
  for (let count = 0; count < MAX_LINKS && isLink(target); count++) {
    const link = target;
    const next = unlessMissing(() => readlinkSync(link));
    if (next !== undefined) target = locationOf(resolve(dirname(link), next));
  }
  return target;
}

export function isLink(path: string): boolean {
  return unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }))?.isSymbolicLink() ?? false;
}

/** The targets that a link may have had between two others: paths that differ by digits alone, and sort between. */
export function targetsBetween(first: string, last: string): string[] {
  const { root } = parse(first);
  const [from, to] = [first, last].map((path) => path.slice(root.length).split(sep)) as [string[], string[]];
  if (from.length !== to.length || from.some((name, index) => shapeOf(name) !== shapeOf(to[index]!))) return [];
  let paths = [root];
  let hasForked = false;
  for (const [index, name] of from.entries()) {
    hasForked ||= name !== to[index];
    const isAlike = (other: string): boolean => shapeOf(other) === shapeOf(name);
    const choicesIn = (folder: string): string[] =>
      hasForked ? [...new Set(namesIn(folder).filter(isAlike).map(uncompressed))] : [name];
    paths = paths.flatMap((folder) => choicesIn(folder).map((choice) => join(folder, choice)));
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return paths.filter((path) => compare(first, path) < 0 && compare(path, last) < 0).sort(compare);
}
