import type { BlockSource } from '../../core/connector.js';
import { MillraceError, show } from '../../core/errors.js';
import { BLOCK_BYTES, type Block, type Format } from './blocks.js';
import { followSource } from './follow/follow-source.js';
import { listFiles, STANDARD_INPUT, statOf } from './list-files.js';
import { type FilePosition, FileReader } from './read-file.js';
import { type PipePosition, readPipe } from './read-pipe.js';

export interface FileOptions {
  /** Never ends: reads files as they grow and are rotated, and new files that match the pattern. */
  follow?: boolean;
  /** What the files were saved in, such as `'windows-1252'`, `'utf-16le'` or `'gb18030'`. The default is UTF-8. */
  encoding?: string;
}

/** The source that the options ask for. */
export function sourceFor<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  { follow = false }: FileOptions,
): BlockSource<Row> {
  if (typeof glob !== 'string' || glob === '') {
    throw new MillraceError(`A file source needs a path, a glob or '-' for standard input, but got ${show(glob)}.`);
  }
  if (typeof follow !== 'boolean') {
    throw new MillraceError(`The follow option must be true or false, but is ${show(follow)}.`);
  }
  return follow ? followSource(glob, format) : fileSource(glob, format);
}

/** A source with one split for each file that `glob` matches. Making it does no I/O, as every thread makes one. */
export function fileSource<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  blockBytes: number = BLOCK_BYTES,
): BlockSource<Row, FilePosition | PipePosition, Block<Layout>> {
  const isStream = (split: string): boolean => split === STANDARD_INPUT || statOf(split)?.isFile() === false;
  return {
    splits: () => listFiles(glob),
    isOneShot: isStream,
    size(split) {
      const stats = split === STANDARD_INPUT ? undefined : statOf(split);
      return stats?.isFile() ? stats.size : undefined;
    },
    // If a path has turned from a file into a pipe or back, the position's checksums are absent and so do not match.
    read: (split, from, { signal }) =>
      isStream(split)
        ? readPipe(format, split, from as PipePosition | undefined, signal)
        : new FileReader(format, split, from as FilePosition | undefined, blockBytes),
    parse: (block) => format.parse(block),
  };
}
