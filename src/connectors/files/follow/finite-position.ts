/** What following needs of a position that was stored without `follow`. */

import type { SplitState } from '../../../contracts/connector.js';
import type { FileFacts } from '../stored/facts.js';
import { checkFilePosition, isOfFile, type TextPosition } from '../stored/file-position.js';
import { parseSplitName, type Reading } from '../stored/follow-position.js';

export function isOfFiniteRun({ name, position }: SplitState<object>): boolean {
  return position === undefined ? parseSplitName(name) === undefined : !('past' in position);
}

/** Undefined in version 1. */
export function finiteFactsOf({ position }: SplitState<object>): FileFacts | undefined {
  return (position as TextPosition | undefined)?.file;
}

/** Undefined if the split is a pipe, or has not been begun. */
export function finiteReadingOf(split: SplitState<object>): Reading | undefined {
  const position = split.position as TextPosition | undefined;
  if (position === undefined || !isOfFile(position)) return undefined;
  checkFilePosition(position);
  const { offset, unzippedOffset, line, headCrc, tailCrc, crc } = position;
  return {
    id: '',
    offset,
    line,
    headCrc,
    tailCrc,
    ...(unzippedOffset !== undefined && { unzippedOffset }),
    ...(crc !== undefined && { crc }),
    unreadBytes: split.isDone ? 0 : 1,
    modifiedMs: 0,
  };
}
