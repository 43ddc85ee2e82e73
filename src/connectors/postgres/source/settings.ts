/** A source's options, checked. */
import { checkChoice } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import { partsOf } from '../../sql/options.js';
import { Server } from '../connection.js';
import type { PostgresSourceOptions } from './options.js';
import { declaredFields, type Field } from './values.js';

export interface SourceSettings {
  readonly server: Server;
  readonly table: string;
  /** Undefined if rows have all the table's columns. */
  readonly fields: readonly Field[] | undefined;
  readonly follow: FollowSettings | undefined;
}

interface FollowSettings {
  readonly slot: string;
  readonly publication: string | undefined;
  readonly ignoresTruncation: boolean;
  /** The columns by which the job tells rows apart, if it has said. */
  readonly key?: readonly string[] | undefined;
  /** Whether the job takes each change's time from its columns, if it has said. */
  readonly isTimed?: boolean;
}

export const FOLLOW_OPTIONS = ['slot', 'publication', 'onTruncate'] as const;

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
