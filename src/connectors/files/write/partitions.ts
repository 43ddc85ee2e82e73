/** Finds the folder of a record. */
import { MillraceError, show } from '../../../base/errors.js';
import { folderOf } from '../../../formats/cells/hive.js';
import { type ColumnSpec, fieldOf } from '../../../formats/parquet/columns.js';

/** With these, a path stays within what file systems allow, even when each byte of a value takes three. */
const MAX_FIELDS = 8;
const MAX_VALUE_BYTES = 72;
/** Readers skip a folder that begins with `_` or a dot. */
const FIELD = /^[A-Za-z]\w{0,37}$/;

/** The result gives a path relative to the sink's folder, with `/` between its parts. */
export function partitioner(fields: unknown, columns: readonly ColumnSpec[]): (record: unknown) => string {
  if (!Array.isArray(fields) || fields.length > MAX_FIELDS || new Set(fields).size < fields.length) {
    throw new MillraceError(
      `The partitionBy option of files() is ${show(fields)}. List up to ${MAX_FIELDS} different fields, as in ['day'].`,
    );
  }
  const levels = fields.map((field: unknown) => {
    if (typeof field === 'string' && FIELD.test(field)) {
      const mayBeMissing = columns.some(({ name, isNullable }) => name === field && isNullable);
      return level(field, mayBeMissing);
    }
    throw new MillraceError(
      `The field ${show(field)} cannot name a folder. Give it up to 38 ASCII letters, digits and _, a letter first.`,
    );
  });
  if (levels.length === 0) return () => '';
  return (record) => {
    let path = '';
    for (const folder of levels) path = path === '' ? folder(record) : `${path}/${folder(record)}`;
    return path;
  };
}

const REMEMBERED_VALUES = 1024;

function level(field: string, mayBeMissing: boolean): (record: unknown) => string {
  const folders = new Map<unknown, string>();
  return (record) => {
    const value = fieldOf(record, field);
    let folder = folders.get(value);
    if (folder === undefined) {
      folder = folderOf(field, value === null || (value === undefined && mayBeMissing) ? null : textOf(field, record));
      if (folders.size === REMEMBERED_VALUES) folders.clear();
      folders.set(value, folder);
    }
    return folder;
  };
}

function textOf(field: string, record: unknown): string {
  const value = fieldOf(record, field);
  const refuse = (need: string): never => {
    const problem = `The partition field ${show(field)} needs ${need}, but the record has ${show(value)}.`;
    throw new MillraceError(`${problem} Mend it before the sink.`, { record: show(record) });
  };
  if (!['string', 'bigint', 'boolean'].includes(typeof value) && !Number.isFinite(value)) {
    refuse('text, a finite number, a bigint, a boolean or null');
  }
  const text = String(value);
  if (!text.isWellFormed()) refuse('Unicode text');
  if (Buffer.byteLength(text) > MAX_VALUE_BYTES) refuse(`at most ${MAX_VALUE_BYTES} bytes to name a folder`);
  return text;
}
