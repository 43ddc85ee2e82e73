/** Where a source stands in an object of a bucket. */
import type { FilePlace } from '../file-cutter.js';

export const OBJECT_POSITION_VERSION = 1;

export interface ObjectPosition {
  readonly version: number;
  /** The object's ETag. An object is never appended to, so another one means other content. */
  readonly tag: string;
}

export interface TextObjectPosition extends ObjectPosition, FilePlace {}

export interface RowObjectPosition extends ObjectPosition {
  /** How many rows of a Parquet file have been read. */
  readonly row: number;
}
