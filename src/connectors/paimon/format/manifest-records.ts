/** The records of Paimon's two kinds of Avro file, under its own field names. */

export interface Stats {
  readonly _MIN_VALUES: Buffer;
  readonly _MAX_VALUES: Buffer;
  readonly _NULL_COUNTS: readonly (number | null)[] | null;
}

export interface DataFile {
  readonly _FILE_NAME: string;
  readonly _FILE_SIZE: number;
  readonly _ROW_COUNT: number;
  readonly _MIN_KEY: Buffer;
  readonly _MAX_KEY: Buffer;
  readonly _KEY_STATS: Stats;
  readonly _VALUE_STATS: Stats;
  readonly _MIN_SEQUENCE_NUMBER: number;
  readonly _MAX_SEQUENCE_NUMBER: number;
  readonly _SCHEMA_ID: number;
  readonly _LEVEL: number;
  readonly _EXTRA_FILES: readonly string[];
  /** The time on its writer's wall clock, whose zone is not stored. */
  readonly _CREATION_TIME?: number | null;
  readonly _DELETE_ROW_COUNT?: number | null;
  /** 0 if it was written, and 1 if it was compacted. */
  readonly _FILE_SOURCE?: number | null;
  /** The columns of `_VALUE_STATS`, unless those are all. */
  readonly _VALUE_STATS_COLS?: readonly string[] | null;
  readonly _EXTERNAL_PATH?: string | null;
}

export const ADDED = 0;
export const REMOVED = 1;

export interface FileEntry {
  readonly _VERSION: number;
  readonly _KIND: typeof ADDED | typeof REMOVED;
  readonly _PARTITION: Buffer;
  readonly _BUCKET: number;
  readonly _TOTAL_BUCKETS: number;
  readonly _FILE: DataFile;
  /** Where the file's deletion vector is. No manifest has this: a snapshot's contents add it from the index. */
  readonly deletions?: { readonly indexFile: string; readonly offset: number; readonly length: number } | undefined;
}

export interface ManifestRef {
  readonly _VERSION: number;
  readonly _FILE_NAME: string;
  readonly _FILE_SIZE: number;
  readonly _NUM_ADDED_FILES: number;
  readonly _NUM_DELETED_FILES: number;
  readonly _PARTITION_STATS: Stats;
  readonly _SCHEMA_ID: number;
}

export const RECORD_VERSION = 2;

export function removalOf(entry: FileEntry): FileEntry {
  return { ...entry, _KIND: REMOVED };
}

export function record(name: string, required: Record<string, unknown>, optional: Record<string, unknown>): object {
  const fields = [
    ...Object.entries(required).map(([name, type]) => ({ name, type })),
    ...Object.entries(optional).map(([name, type]) => ({ name, type: ['null', type], default: null })),
  ];
  return { type: 'record', name, namespace: 'org.apache.paimon.avro.generated', fields };
}

function stats(name: string): object {
  const counts = { type: 'array', items: ['null', 'long'] };
  return record(name, { _MIN_VALUES: 'bytes', _MAX_VALUES: 'bytes' }, { _NULL_COUNTS: counts });
}

const NAMES = { type: 'array', items: 'string' };

export const MANIFEST_LIST_SCHEMA: object = record(
  'record',
  {
    ...{ _VERSION: 'int', _FILE_NAME: 'string', _FILE_SIZE: 'long' },
    ...{ _NUM_ADDED_FILES: 'long', _NUM_DELETED_FILES: 'long' },
    ...{ _PARTITION_STATS: stats('record__PARTITION_STATS'), _SCHEMA_ID: 'long' },
  },
  {
    ...{ _MIN_BUCKET: 'int', _MAX_BUCKET: 'int', _MIN_LEVEL: 'int', _MAX_LEVEL: 'int' },
    ...{ _MIN_ROW_ID: 'long', _MAX_ROW_ID: 'long' },
  },
);

const FILE_SCHEMA = record(
  'record__FILE',
  {
    ...{ _FILE_NAME: 'string', _FILE_SIZE: 'long', _ROW_COUNT: 'long', _MIN_KEY: 'bytes', _MAX_KEY: 'bytes' },
    ...{ _KEY_STATS: stats('record__FILE__KEY_STATS'), _VALUE_STATS: stats('record__FILE__VALUE_STATS') },
    ...{ _MIN_SEQUENCE_NUMBER: 'long', _MAX_SEQUENCE_NUMBER: 'long', _SCHEMA_ID: 'long', _LEVEL: 'int' },
    _EXTRA_FILES: NAMES,
  },
  {
    _CREATION_TIME: { type: 'long', logicalType: 'timestamp-millis' },
    ...{ _DELETE_ROW_COUNT: 'long', _EMBEDDED_FILE_INDEX: 'bytes', _FILE_SOURCE: 'int', _VALUE_STATS_COLS: NAMES },
    ...{ _EXTERNAL_PATH: 'string', _FIRST_ROW_ID: 'long', _WRITE_COLS: NAMES },
  },
);

export const MANIFEST_SCHEMA: object = record(
  'record',
  { _VERSION: 'int', _KIND: 'int', _PARTITION: 'bytes', _BUCKET: 'int', _TOTAL_BUCKETS: 'int', _FILE: FILE_SCHEMA },
  {},
);
