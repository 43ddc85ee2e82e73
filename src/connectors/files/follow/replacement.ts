/** Tells a rotation from a replacement, once a file that is open has left its path and its whole lines are read. */

import { hasGainedNumber, isBackup } from '../rotated-names.js';
import { isDistinctive, type Reading } from '../stored/follow-position.js';
import { isPartOfOpen, readingIn, repeatsLastLines } from './identity/content.js';
import type { DiskFile, OpenFile } from './identity/disk-file.js';
import type { Copy, Generation, Generations } from './identity/generations.js';

export interface LeftFile {
  readonly open: OpenFile;
  readonly reading: Reading;
  /** Undefined if it is out of sight. */
  readonly found: DiskFile | undefined;
  /** The file that bears the path, if that is the next to be read. */
  readonly heir: Generation | undefined;
}

/**
 * Gives the copy to go on in. A `partial copy` is so far the start of the old file, and an `edited copy` has most of
 * its last lines at another place. Undefined means that the file was rotated or deleted.
 */
export function replacementOf(
  { open, reading, found, heir }: LeftFile,
  generations: Generations,
): Copy | 'partial copy' | 'edited copy' | undefined {
  if (reading.offset === 0) return undefined;
  const isSetAside = open.isDeleted || (found !== undefined && isBackup(found.path));
  if (!isSetAside && (!isDistinctive(reading) || (found && hasGainedNumber(found.path, generations.target)))) {
    return undefined;
  }
  const copy = found === undefined ? generations.copyOf(reading, false) : undefined;
  // To go on in a spare copy would keep the split of a deleted file from ending.
  const isSpare =
    copy?.reading.unreadBytes === 0 && isBackup(copy.file.path) && !generations.matchedIds().has(copy.file.id);
  if (copy && !isSpare) return copy;
  if (heir === undefined) return undefined;
  const copied = readingIn(heir, reading);
  if (copied) return { file: heir, reading: copied };
  if (isPartOfOpen(heir, open)) return 'partial copy';
  return isSetAside && repeatsLastLines(heir, open, reading) ? 'edited copy' : undefined;
}
