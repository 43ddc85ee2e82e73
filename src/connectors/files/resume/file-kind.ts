import { MillraceError } from '../../../base/errors.js';
import type { FileContent } from '../file-content.js';
import type { FileFacts } from '../stored/facts.js';

export interface StoredPosition {
  /** Absent in version 1, and for a pipe. */
  readonly file?: FileFacts;
}

/** A file that holds all that was read up to a position. */
export interface Match<Position> {
  /** The same place in that file. */
  readonly position: Position | undefined;
  readonly hasMore: boolean;
}

/** What it takes to find the files of one format again. */
export interface FileKind<Position extends StoredPosition> {
  /** How much was read, in any unit. It throws if a later release stored the position. */
  progressOf(position: Position): number;
  /** A match, or how the file differs, in words that follow its name. */
  compare(position: Position, content: FileContent): Promise<Match<Position> | string>;
  /** A position shares a key with a file that holds what was read and, if the split is done, no more. */
  keysOf(position: Position, isDone: boolean): string[];
  keysIn(content: FileContent): string[];
  /** What a path adds to each row. Files that differ in it give other rows, though their bytes are equal. */
  partitionOf(path: string): string;
}

export const START_AGAIN = 'To start again, use a new folder (--dir), and delete any tables that the job keeps.';

export function changedFile(name: string, how: string, isDone: boolean = false): MillraceError {
  const asNew = isDone ? ' If it holds only rows that the job has not read, give it another name.' : '';
  return new MillraceError(`${name} ${how}. Put the old file back.${asNew} ${START_AGAIN}`);
}
