import { checkChoice, checkOptions } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { RowChange, Source } from '../../../contracts/connector.js';
import type { FileColumns, FileRow } from '../../../formats/parquet/types.js';
import { partsOf } from '../../sql/options.js';
import { CONNECTION_OPTIONS, type PostgresConnection, Server } from '../connection.js';
import { PostgresSource } from './source.js';
import { declaredFields, type Field } from './values.js';

/** Which table to read, and how. */
export interface PostgresSourceOptions<Columns extends FileColumns = FileColumns> extends PostgresConnection {
  /** As it is written in SQL, such as `orders` or `sales."Big Orders"`. */
  table: string;
  /** The columns to read, with their types. Without it, rows have all columns, each in a form that holds it exactly. */
  columns?: Columns;
  /** After the table's rows, reads its changes without end, by logical replication. It needs `slot`. */
  follow?: boolean;
  /** The replication slot, which is created if it is missing. Each source needs its own. Drop it when the job is retired. */
  slot?: string;
  /** The publication that has the table. It is created if it is missing. The default is named after the table. */
  publication?: string;
  /** The log does not name the rows that a truncation removes, so one stops the job. With `'ignore'`, the job keeps them. */
  onTruncate?: 'fail' | 'ignore';
}

/** The row of declared columns, or of any columns if none are declared. */
export type RowOf<Columns extends FileColumns> = string extends keyof Columns
  ? Record<string, unknown>
  : FileRow<Columns>;

export interface SourceSettings {
  readonly server: Server;
  readonly table: string;
  /** Undefined if rows have all the table's columns. */
  readonly fields: readonly Field[] | undefined;
  readonly follow: FollowSettings | undefined;
}

export interface FollowSettings {
  readonly slot: string;
  readonly publication: string | undefined;
  readonly ignoresTruncation: boolean;
  /** The columns by which the job tells rows apart, if it has said. */
  readonly key?: readonly string[] | undefined;
}

const FOLLOW_OPTIONS = ['slot', 'publication', 'onTruncate'] as const;

/**
 * Reads a PostgreSQL table and then its changes, each exactly once. A row whose `_kind` is `'-D'` has only the columns
 * of the key, unless the table has `REPLICA IDENTITY FULL`.
 */
export function postgresSource<const Columns extends FileColumns = FileColumns>(
  options: PostgresSourceOptions<Columns> & { follow: true; slot: string },
): Source<RowOf<Columns> & RowChange>;
/** Reads the rows of a PostgreSQL table or view. */
export function postgresSource<const Columns extends FileColumns = FileColumns>(
  options: PostgresSourceOptions<Columns>,
): Source<RowOf<Columns>>;
export function postgresSource(options: PostgresSourceOptions): Source<unknown> {
  checkOptions('postgresSource()', options, [...CONNECTION_OPTIONS, 'table', 'columns', 'follow', ...FOLLOW_OPTIONS]);
  return new PostgresSource(sourceSettingsOf(options));
}

export function sourceSettingsOf(options: PostgresSourceOptions): SourceSettings {
  const { table, columns } = options;
  partsOf(table);
  const follows = checkChoice('`follow`', options.follow, [false, true]);
  const needless = FOLLOW_OPTIONS.find((name) => !follows && options[name] !== undefined);
  if (needless !== undefined) throw new MillraceError(`\`${needless}\` needs \`follow: true\`.`);
  return {
    server: new Server('postgresSource()', options),
    table,
    fields: declaredFields('postgresSource()', columns),
    follow: follows ? followSettingsOf(options) : undefined,
  };
}

function followSettingsOf({ slot, publication, onTruncate }: PostgresSourceOptions): FollowSettings {
  if (typeof slot !== 'string' || !/^[a-z\d_]{1,63}$/.test(slot)) {
    throw new MillraceError(
      `\`slot\` is ${show(slot)}. Give it a name that no other source has, of up to 63 lower-case letters, digits and ` +
        "underscores, such as 'billing_orders'.",
    );
  }
  if (publication !== undefined && (typeof publication !== 'string' || !/^[^\0]{1,63}$/.test(publication))) {
    throw new MillraceError(`\`publication\` is ${show(publication)}. Give it a name of up to 63 characters.`);
  }
  const ignoresTruncation = checkChoice('`onTruncate`', onTruncate, ['fail', 'ignore']) === 'ignore';
  return { slot, publication, ignoresTruncation };
}
