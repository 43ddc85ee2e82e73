import { checkChoice, checkCount, checkOptions, checkPath } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError } from '../../base/errors.js';
import type { Guarantee } from '../../checkpoint/protocol/barrier.js';
import { s3Storage } from '../../connectors/s3/checkpoint-storage.js';
import type { CheckpointStorage } from '../../contracts/checkpoint-storage.js';
import { isS3 } from '../../objects/s3/settings.js';

/** The long form of the option `checkpoint`. A duration in its place is short for `{ every }`. */
export interface CheckpointOptions {
  /** From the start of one to the start of the next, `'1s'` by default. With `false` the only one is the last. */
  every?: Duration | false;
  /** Each time that a checkpoint has taken this long counts as a failure of it. The default is `'10m'`. */
  timeout?: Duration;
  /** The least time from the end of one to the start of the next. The default is none. */
  minPause?: Duration;
  /** With `'at-least-once'` no input waits for a barrier, and after a crash state may count a record twice. */
  mode?: 'exactly-once' | 'at-least-once';
  /** Whether a barrier waits behind records or overtakes them. By default, `'auto'`, it waits for 100 ms. */
  alignment?: 'auto' | 'aligned' | 'unaligned';
  /** A folder, `s3://bucket/prefix`, or a storage of your own. The default is `checkpoints` in `dir`. */
  storage?: string | CheckpointStorage;
  /** Deflates checkpoint files. It may differ from run to run. */
  compress?: boolean;
  /** How many of the latest checkpoints to keep, for `fromCheckpoint`. The default is 1. */
  retain?: number;
  /** How many failures in a row the job outlives: timeouts, and writes that the storage refuses. The default is 0. */
  tolerate?: number;
}

export interface CheckpointSettings {
  readonly everyMs: number;
  readonly timeoutMs: number;
  readonly minPauseMs: number;
  readonly mode: Guarantee;
  /** How long a barrier waits behind records. */
  readonly alignedMs: number;
  readonly storage: string | CheckpointStorage | undefined;
  readonly compresses: boolean;
  readonly retain: number;
  readonly tolerate: number;
}

const NAMES = ['every', 'timeout', 'minPause', 'mode', 'alignment', 'storage', 'compress', 'retain', 'tolerate'];
/** A job that is keeping up passes a barrier sooner than `auto` gives it, and so stores no records. */
const ALIGNED_MS = { auto: 100, aligned: Infinity, unaligned: 0 };
const STORAGE_METHODS = ['list', 'write', 'size', 'read', 'remove'] as const;

export function checkpointSettingsOf(given: Duration | false | CheckpointOptions = {}): CheckpointSettings {
  if ((given as unknown) === true) {
    throw new MillraceError(
      "Checkpoints are on unless `checkpoint` is false. Leave it out, or give it a time such as '10s'.",
    );
  }
  const isRecord = typeof given === 'object';
  const options = isRecord ? given : { every: given };
  checkOptions('`checkpoint`', options, NAMES);
  const { every = '1s', timeout = '10m', minPause = '0ms', retain = 1, tolerate = 0 } = options;
  const mode = checkChoice('`mode`', options.mode, ['exactly-once', 'at-least-once']);
  const alignment = checkChoice('`alignment`', options.alignment, ['auto', 'aligned', 'unaligned']);
  if (mode === 'at-least-once' && alignment === 'unaligned') {
    throw new MillraceError(
      "Unaligned checkpoints are exactly-once. Leave out `mode: 'at-least-once'`, or `alignment`.",
    );
  }
  return {
    everyMs: every === false ? Infinity : durationMs(isRecord ? '`every`' : '`checkpoint`', every, 'positive'),
    timeoutMs: durationMs('`timeout`', timeout, 'positive'),
    minPauseMs: durationMs('`minPause`', minPause, 'not negative'),
    mode,
    alignedMs: mode === 'at-least-once' ? Infinity : ALIGNED_MS[alignment],
    storage: options.storage === undefined ? undefined : checkStorage(options.storage),
    compresses: checkChoice('`compress`', options.compress, [false, true]),
    retain: checkCount('`retain`', retain),
    tolerate: checkCount('`tolerate`', tolerate, 0),
  };
}

function checkStorage(storage: string | CheckpointStorage): string | CheckpointStorage {
  if (typeof storage !== 'object' || storage === null) {
    if (isS3(storage)) return s3Storage(storage);
    return checkPath('`storage`', storage, "a folder's path, s3://bucket/prefix, or a CheckpointStorage");
  }
  // The object may hold credentials, so no message shows it.
  const missing =
    typeof storage.location === 'string'
      ? STORAGE_METHODS.find((name) => typeof storage[name] !== 'function')
      : 'location';
  if (missing === undefined) return storage;
  throw new MillraceError(
    `\`storage\` has no \`${missing}\`. A CheckpointStorage has location, ${STORAGE_METHODS.join(', ')}.`,
  );
}
