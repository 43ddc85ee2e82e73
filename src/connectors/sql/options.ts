import type { OutageOptions } from '../../base/async/outage-retry.js';
import { synchronous } from '../../base/callback.js';
import { checkChoice, checkFunction } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { isDeletion, isSameKey } from '../changes.js';

/** Any name will do while the type of the records is unknown. */
type FieldOf<T> = T extends unknown ? ([keyof T] extends [never] ? string : keyof T & string) : never;

export interface SqlSinkOptions<T> extends OutageOptions {
  /** As it is written in SQL, such as `orders` or `sales."Big Orders"`. */
  table: string;
  /**
   * Makes each record an upsert. The table needs a primary key or a unique index on just these columns. With `table.to`
   * it is the key of the job's table, and may be left out.
   */
  key?: readonly NoInfer<FieldOf<T>>[];
  /** Picks the records that delete their key's row. Only their key is read. It may be called twice for a record. */
  deleteIf?: (record: T) => boolean;
  /** The only fields to write. Without it, a field that has no column makes its record a reject. */
  fields?: readonly NoInfer<FieldOf<T>>[];
  /** What becomes of a row that the database refuses at commit. `'set-aside'` puts it in `millrace_refused`. */
  onRefusal?: 'fail' | 'set-aside';
}

export const SQL_OPTIONS = ['table', 'key', 'deleteIf', 'fields', 'onRefusal', 'retryFor'] as const;

export interface Settings {
  readonly table: string;
  /** Empty for a sink that appends. */
  readonly key: readonly string[];
  readonly deleteIf: ((record: unknown) => unknown) | undefined;
  readonly fields: readonly string[] | undefined;
  readonly setsAside: boolean;
  /** True if the records are the changes of one of the job's tables. Each then replaces its key's whole row. */
  readonly isCopy: boolean;
}

const PART = String.raw`([\p{L}_][\p{L}\p{N}_$]*|"(?:[^"\0]|"")+")`;
const TABLE_NAME = new RegExp(String.raw`^(?:${PART}\.)?${PART}$`, 'u');

/** The schema, if it is named, and the table, without their quotes. */
export function partsOf(table: unknown): [string | undefined, string] {
  const match = typeof table === 'string' ? TABLE_NAME.exec(table) : null;
  if (match === null) {
    throw new MillraceError(
      `\`table\` is ${show(table)}. Give it a name as in SQL, such as 'orders' or 'sales."Big Orders"'.`,
    );
  }
  const unquoted = (part: string): string => (part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part);
  return [match[1] && unquoted(match[1]), unquoted(match[2]!)];
}

export function settingsOf<T>({ table, ...options }: SqlSinkOptions<T>): Settings {
  partsOf(table);
  const key = checkNames('`key`', options.key) ?? [];
  const fields = checkNames('`fields`', options.fields);
  const { deleteIf } = options;
  if (deleteIf !== undefined && key.length === 0) {
    throw new MillraceError('`deleteIf` needs `key`, which says what row a record deletes.');
  }
  return {
    table,
    key,
    deleteIf: deleteIf === undefined ? undefined : checkFunction<Settings['deleteIf']>('`deleteIf`', deleteIf),
    fields: fields && [...new Set([...key, ...fields])],
    setsAside: checkChoice('`onRefusal`', options.onRefusal, ['fail', 'set-aside']) === 'set-aside',
    isCopy: false,
  };
}

/** The settings that keep a copy of a table with this key. */
export function settingsForTable(settings: Settings, key: readonly string[]): Settings {
  const { table, fields, deleteIf } = settings;
  if (key.length === 0) {
    throw new MillraceError(
      `The job's table has no key fields, and an upsert into ${table} needs one. Group by a field that is always the same.`,
    );
  }
  if (settings.key.length > 0 && !isSameKey(settings.key, key)) {
    throw new MillraceError(
      `\`key\` is ${show(settings.key)}, but the job's table is keyed by ${show(key)}, so ${table} would lose rows or ` +
        'keep old ones. Leave `key` out, or write `changes()` for a key of your own.',
    );
  }
  return {
    ...settings,
    key,
    deleteIf: (change) => isDeletion(change) || (deleteIf !== undefined && synchronous(deleteIf(change))),
    fields: fields && [...new Set([...key, ...fields])],
    isCopy: true,
  };
}

export function checkNames(option: string, names: unknown): string[] | undefined {
  if (names === undefined) return undefined;
  const isList = Array.isArray(names) && names.length > 0 && names.every((name) => typeof name === 'string');
  if (isList && new Set(names).size === names.length) return [...names];
  throw new MillraceError(`${option} is ${show(names)}. Give it a list of different field names, such as ['id'].`);
}
