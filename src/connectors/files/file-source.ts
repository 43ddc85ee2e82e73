import { MillraceError, show } from '../../base/errors.js';
import type { BlockSource, SplitState } from '../../contracts/connector.js';
import { BLOCK_BYTES, type Block, type Format } from '../../formats/text/blocks.js';
import { checkS3Options, isS3 } from '../../objects/s3/settings.js';
import type { S3Option } from './bucket/open.js';
import { bucketSource } from './bucket/source.js';
import { followSource } from './follow/follow-source.js';
import { STANDARD_INPUT, statOf } from './list-files.js';
import { FileReader } from './read-file.js';
import { type PipeReading, readPipe } from './read-pipe.js';
import { START_AGAIN } from './resume/file-kind.js';
import { FileListing } from './resume/file-listing.js';
import type { SameContentOption } from './resume/file-search.js';
import {
  contentOffsetOf,
  type FilePosition,
  isOfFile,
  PIPE_POSITION_VERSION,
  type PipePosition,
  TEXT_FILES,
  type TextPosition,
} from './stored/file-position.js';

export interface FileOptions extends SameContentOption, S3Option {
  /** Never ends: reads files as they grow and are rotated, and new files that match the pattern. */
  follow?: boolean;
  /** What the files were saved in, such as `'windows-1252'`, `'utf-16le'` or `'gb18030'`. The default is UTF-8. */
  encoding?: string;
}

export const FILE_OPTIONS = ['encoding', 'follow', 'sameContent', 's3'] as const;

/** The source that the options ask for. */
export function sourceFor<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  options: FileOptions,
): BlockSource<Row> {
  const { follow = false } = options;
  if (typeof glob !== 'string' || glob === '') {
    throw new MillraceError(`A file source needs a path, a glob or '-' for standard input, but got ${show(glob)}.`);
  }
  if (typeof follow !== 'boolean') {
    throw new MillraceError(`The follow option must be true or false, but is ${show(follow)}.`);
  }
  if (options.s3 !== undefined) checkS3Options('The s3 option', options.s3);
  if (isS3(glob) && follow) {
    throw new MillraceError(
      'A bucket cannot be followed. Remove the option follow: each run reads the objects that are new.',
    );
  }
  if (isS3(glob)) return bucketSource(glob, format, options.s3);
  return follow ? followSource(glob, format) : fileSource(glob, format, BLOCK_BYTES, options);
}

/** A source with one split for each file that `glob` matches. Making it does no I/O, as every thread makes one. */
export function fileSource<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  blockBytes: number = BLOCK_BYTES,
  options: SameContentOption & Pick<PipeReading, 'head'> = {},
): BlockSource<Row, TextPosition, Block<Layout>> {
  const listing = new FileListing(glob, TEXT_FILES, options);
  const isStream = (split: string): boolean => split === STANDARD_INPUT || statOf(split)?.isFile() === false;
  return {
    reconcile(stored, context) {
      checkNotFollowed(stored);
      return listing.reconcile(stored, context);
    },
    splits: (context) => listing.splits(context),
    isOneShot: isStream,
    size(split) {
      const stats = split === STANDARD_INPUT ? undefined : statOf(split);
      return stats?.isFile() ? stats.size : undefined;
    },
    read: (split, from, { signal }) =>
      isStream(split)
        ? readPipe(format, split, from && asOfPipe(from), {
            signal,
            mayBeEmpty: listing.hasEnded(split),
            head: options.head,
          })
        : new FileReader(format, split, from as FilePosition | undefined, blockBytes),
    parse: (block) => format.parse(block),
  };
}

/** Only the position in a followed file lists the files that came before it. */
function checkNotFollowed(stored: readonly SplitState<object>[]): void {
  if (!stored.some(({ position }) => position !== undefined && 'past' in position)) return;
  throw new MillraceError(
    `This job has followed its files, and cannot go on without that. Set follow: true. ${START_AGAIN}`,
  );
}

/** A file may come back as standard input or a named pipe. A position without a checksum then matches no input. */
function asOfPipe(position: TextPosition): PipePosition {
  if (!isOfFile(position)) return position;
  const { line, crc = -1 } = position;
  return { version: PIPE_POSITION_VERSION, offset: contentOffsetOf(position), line, crc };
}
