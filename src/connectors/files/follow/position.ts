import type { FilePlace } from '../file-cutter.js';
import { POSITION_VERSION } from '../position-version.js';
import { type Fingerprint, NOTHING_READ } from './fingerprint.js';

/** Where a split stands among the files that have borne its path. */
export interface FollowPosition extends FilePlace, Fingerprint {
  readonly version: number;
  /** The file being read. Empty between two files. */
  readonly id: string;
  /** What was last seen of it: the bytes after `offset`, and when it was written to. */
  readonly unreadBytes: number;
  readonly modifiedMs: number;
  /** The ids of earlier files that are finished or not wanted, while they are on disk. */
  readonly past: readonly string[];
}

export function startOf(id: string, past: readonly string[], modifiedMs: number): FollowPosition {
  return { version: POSITION_VERSION, ...NOTHING_READ, line: 1, id, unreadBytes: 0, modifiedMs, past };
}
