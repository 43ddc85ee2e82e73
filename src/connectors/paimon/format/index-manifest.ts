/** The list of a snapshot's index files: the key hashes of dynamic buckets, and deletion vectors. */
import { record } from './manifest-records.js';

export const HASHES = 'HASH';
export const DELETION_VECTORS = 'DELETION_VECTORS';
export const INDEX_RECORD_VERSION = 1;

export interface IndexEntry {
  readonly _VERSION: number;
  readonly _KIND: number;
  readonly _PARTITION: Buffer;
  readonly _BUCKET: number;
  readonly _INDEX_TYPE: string;
  readonly _FILE_NAME: string;
  readonly _FILE_SIZE: number;
  readonly _ROW_COUNT: number;
  /** For each vector, the name of its data file, and its offset and length in this file. */
  readonly _DELETIONS_VECTORS_RANGES?: readonly ({ f0: string; f1: number; f2: number } | null)[] | null;
  readonly _EXTERNAL_PATH?: string | null;
}

const RANGE = record(
  'record__DELETIONS_VECTORS_RANGES',
  { f0: 'string', f1: 'int', f2: 'int' },
  { _CARDINALITY: 'long' },
);

export const INDEX_MANIFEST_SCHEMA: object = record(
  'record',
  {
    ...{ _VERSION: 'int', _KIND: 'int', _PARTITION: 'bytes', _BUCKET: 'int', _INDEX_TYPE: 'string' },
    ...{ _FILE_NAME: 'string', _FILE_SIZE: 'long', _ROW_COUNT: 'long' },
  },
  { _DELETIONS_VECTORS_RANGES: { type: 'array', items: ['null', RANGE] }, _EXTERNAL_PATH: 'string' },
);
