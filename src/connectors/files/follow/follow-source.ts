import { MillraceError } from '../../../base/errors.js';
import type { BlockSource, ConnectorContext } from '../../../contracts/connector.js';
import type { Following } from '../../../contracts/internal/following.js';
import { BLOCK_BYTES, type Block, type Format } from '../../../formats/text/blocks.js';
import { isStandardInput } from '../list-files.js';
import { parseSplitName, type StoredFollowPosition } from '../stored/follow-position.js';
import { FollowedFiles } from './followed-files.js';
import type { Notice } from './losses.js';

/** A source that never ends: it reads the files that `glob` matches as they appear, grow and are rotated. */
export function followSource<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  blockBytes: number = BLOCK_BYTES,
): BlockSource<Row, StoredFollowPosition, Block<Layout> | Notice> & Following {
  if (isStandardInput(glob)) {
    throw new MillraceError('Standard input is read until it is closed. Remove the follow option.');
  }
  // One source may serve several steps, and outlives an attempt that fails.
  const attempts = new WeakMap<AbortSignal, Map<string, FollowedFiles<Layout>>>();
  const filesOf = ({ signal, step }: ConnectorContext): FollowedFiles<Layout> => {
    const steps = attempts.get(signal) ?? new Map<string, FollowedFiles<Layout>>();
    const files = steps.get(step) ?? new FollowedFiles(glob, format, blockBytes, signal);
    attempts.set(signal, steps.set(step, files));
    return files;
  };
  return {
    followedPattern: glob,
    pathOf: (split) => parseSplitName(split)?.path ?? split,
    reconcile: (stored, context) => filesOf(context).reconcile(stored),
    splits: (context, known) => filesOf(context).splits(known),
    read: (split, from, context) => filesOf(context).read(split, from),
    parse: (block) => ('rejects' in block ? { records: [], rejects: block.rejects } : format.parse(block)),
  };
}
