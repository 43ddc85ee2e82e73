/** What following needs of a position that was stored without `follow`. */
import type { SplitState } from '../../../core/connector.js';
import { checkVersion } from '../../stored-version.js';
import type { FilePlace } from '../file-cutter.js';
import { parseSplitName, type Reading } from './position.js';

const LAST_FINITE_VERSION = 2;
/** Up to here, the `crc` of such a position covers every byte. */
const WHOLE_CRC_BYTES = 256 * 2 ** 20;

interface FinitePosition extends FilePlace {
  readonly version: number;
  /** Absent for a pipe. */
  readonly headCrc?: number;
  readonly tailCrc: number;
  readonly crc?: number;
}

export function isOfFiniteRun({ name, position }: SplitState<object>): boolean {
  return position === undefined ? parseSplitName(name) === undefined : !('past' in position);
}

/** Undefined if the split is a pipe, or has not been begun. */
export function finiteReadingOf(split: SplitState<object>): Reading | undefined {
  if (split.position === undefined) return undefined;
  const { version, offset, unzippedOffset, line, headCrc, tailCrc, crc } = split.position as FinitePosition;
  if (version !== 1) checkVersion('a position of csv() or jsonl()', version, LAST_FINITE_VERSION);
  if (headCrc === undefined) return undefined;
  return {
    id: '',
    offset,
    line,
    headCrc,
    tailCrc,
    ...(unzippedOffset !== undefined && { unzippedOffset }),
    ...(crc !== undefined && (unzippedOffset ?? offset) <= WHOLE_CRC_BYTES && { crc }),
    unreadBytes: split.isDone ? 0 : 1,
    modifiedMs: 0,
  };
}
