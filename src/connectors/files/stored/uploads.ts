/** The hidden object with which `files` finishes a commit to a bucket after a crash. It is JSON. */
import type { StagedUpload } from '../../../objects/s3/parts.js';

export const UPLOADS_VERSION = 1;

/** Paths are relative to the sink's prefix. */
export interface Uploads {
  readonly version: number;
  /** When the first upload began. */
  readonly startedMs: number;
  readonly spools: readonly string[];
  readonly files: readonly (StagedUpload & { readonly path: string })[];
}
