/** The options of a table's upkeep, checked. */
import { MillraceError } from '../../../base/errors.js';
import type { Column, Schema } from '../format/schema.js';
import type { Table } from '../table.js';
import { partitionClockOf } from './partition-time.js';

/** Paimon's own default is three above the trigger. With a commit each second, every compaction would stop the job. */
const STOP_TRIGGER = 64;
/** A merge has a row group of each run in memory. */
export const MAX_NEW_FILES = 32;

export interface Levels {
  readonly top: number;
  /** A tree with more sorted runs than this is compacted, and one with more than that holds its writer up. */
  readonly trigger: number;
  readonly stopTrigger: number;
  /** In place of `trigger` while the job keeps the thread busy. Few, wide merges rewrite each row far less often. */
  readonly busyTrigger: number;
}

export function levelsOf({ options }: Schema): Levels {
  const trigger = options.count('num-sorted-run.compaction-trigger');
  const stopTrigger = Math.max(options.count('num-sorted-run.stop-trigger', STOP_TRIGGER), trigger);
  const top = options.count('num-levels', trigger + 1) - 1;
  const isChosen = options.all['num-sorted-run.compaction-trigger'] !== undefined;
  const busyTrigger = isChosen ? trigger : Math.min(MAX_NEW_FILES, stopTrigger);
  return top > 0 ? { top, trigger, stopTrigger, busyTrigger } : options.refuse('num-levels', 'Give it 2 or more');
}

/** A file of this share of the target size is not rewritten only to make it larger. */
const LARGE_ENOUGH = 0.7;

export function largeEnoughBytesOf({ options }: Schema): number {
  return LARGE_ENOUGH * options.sizeBytes('target-file-size');
}

/** Paimon's writers hold a dynamic bucket's number in 16 bits. */
export const MAX_BUCKETS = 32_767;

/** How many keys a dynamic bucket takes, and how many buckets a partition may have, if the table limits that. */
export function bucketLimitsOf({ options }: Schema): { targetKeys: number; most: number | undefined } {
  const isLimited = options.text('dynamic-bucket.max-buckets') !== '-1';
  const most = isLimited ? Math.min(options.count('dynamic-bucket.max-buckets'), MAX_BUCKETS) : undefined;
  return { targetKeys: options.count('dynamic-bucket.target-row-num'), most };
}

/** The column by which records expire, or undefined if they do not. */
export function timeColumnOf(schema: Schema): Column | undefined {
  const { options } = schema;
  if (options.durationMs('record-level.expire-time') === undefined) return undefined;
  if (schema.isAppendOnly) options.refuse('record-level.expire-time', 'Only the records of a table with a key expire');
  const column = schema.column(options.text('record-level.time-field'), "'record-level.time-field'");
  const { type } = column;
  if (type.kind === 'timestamp' || (type.kind === 'integer' && type.bits >= 32)) return column;
  return options.refuse('record-level.time-field', 'Name a column of times, or of seconds or milliseconds since 1970');
}

export interface Retention {
  readonly least: number;
  readonly most: number;
  readonly forMs: number;
}

export function retentionOf({ options }: Schema): Retention {
  const least = options.count('snapshot.num-retained.min');
  const most = options.count('snapshot.num-retained.max');
  if (least <= most) return { least, most, forMs: options.durationMs('snapshot.time-retained') ?? Infinity };
  throw new MillraceError(
    `'snapshot.num-retained.max' is ${most}, below 'snapshot.num-retained.min', ${least}. Lower that too.`,
  );
}

/** Reads every upkeep option, so that a wrong one is found at the start, and not when its work is due. */
export function checkUpkeep({ schema }: Table): void {
  const { options } = schema;
  levelsOf(schema);
  timeColumnOf(schema);
  retentionOf(schema);
  bucketLimitsOf(schema);
  options.durationMs('consumer.expiration-time');
  options.count('compaction.min.file-num');
  partitionClockOf(schema);
  options.flag('write-only');
  options.flag('changelog-producer.row-deduplicate');
  options.sizeBytes('target-file-size');
  options.sizeBytes('write-buffer-size');
  options.durationMs('partition.expiration-check-interval');
  options.count('partition.expiration-max-num');
}
