/** How the column types that a program declares relate to a table's. */

import { MillraceError, show } from '../../base/errors.js';
import { parseType } from '../../formats/parquet/cells.js';
import { CREATED_AS, createdAs, TYPE_NAMES } from '../../formats/parquet/converters.js';
import { type ColumnType, isNested, type Member } from '../../formats/parquet/nesting.js';
import type { Field, FieldType } from './format/field-types.js';
import type { PaimonColumnType } from './types.js';

const TIME_OF_DAY = 'time-of-day';
const NESTED_FORMS = "{ array: 'int' }, { map: ['string', 'int'] } or { row: { city: 'string' } }";

/** A declared type, taken apart. A plain one has its name without the `?` as its `base`, and no members. */
export interface Declared {
  readonly base: string;
  readonly isOptional: boolean;
  readonly members: readonly (readonly [name: string, type: PaimonColumnType])[];
}

/** Refuses what is no type. `column` is for the message. */
export function declaredOf(type: PaimonColumnType, column: string): Declared {
  if (typeof type === 'string') {
    const base = type.replace(/\?$/, '');
    if (base === TIME_OF_DAY || createdAs(base) !== undefined) return { base, isOptional: base !== type, members: [] };
  }
  const { nullable = false, ...rest } = Object(type) as Record<string, unknown>;
  const [[base = '', inner] = [], other] = Object.entries(rest);
  const members = other === undefined && typeof nullable === 'boolean' ? membersIn(base, inner) : [];
  if (members.length > 0) return { base, isOptional: nullable === true, members: members as Declared['members'] };
  throw new MillraceError(
    `The column ${show(column)} has the unknown type ${show(type)}. Use one of ${TYPE_NAMES}, ${TIME_OF_DAY}, with ? at ` +
      `its end if it may be null. A nested one is as in ${NESTED_FORMS}, with \`nullable: true\` if it may be null.`,
  );
}

function membersIn(kind: string, inner: unknown): (readonly [string, unknown])[] {
  if (kind === 'array') return [['element', inner]];
  if (!Array.isArray(inner)) return kind === 'row' && typeof inner === 'object' ? Object.entries(inner ?? {}) : [];
  return kind === 'map' && inner.length === 2 ? Object.entries({ key: inner[0], value: inner[1] }) : [];
}

/** The fields of a new table's schema. Those within rows are numbered with the columns, as Paimon numbers them. */
export function fieldsOf(columns: Readonly<Record<string, PaimonColumnType>>): {
  fields: Field[];
  highestFieldId: number;
} {
  let highestFieldId = -1;
  const typeOf = (type: PaimonColumnType, column: string): FieldType => {
    const { base, isOptional, members } = declaredOf(type, column);
    const suffix = isOptional ? '' : ' NOT NULL';
    if (members.length === 0) return `${base === TIME_OF_DAY ? 'TIME(3)' : createdAs(base)}${suffix}`;
    if (base === 'map' && declaredOf(members[0]![1], column).isOptional)
      throw new MillraceError(`The keys of the map in the column ${show(column)} cannot be null. Take the ? off.`);
    const inner =
      base === 'row'
        ? { fields: members.map(([name, each]) => ({ id: ++highestFieldId, name, type: typeOf(each, column) })) }
        : Object.fromEntries(members.map(([name, each]) => [name, typeOf(each, column)]));
    return { type: `${base.toUpperCase()}${suffix}`, ...inner };
  };
  const fields = Object.entries(columns).map(([name, type]) => ({
    id: ++highestFieldId,
    name,
    type: typeOf(type, name),
  }));
  return { fields, highestFieldId };
}

/** The type that a column is read as when the program declares no columns. */
export function usualTypeOf(member: Member): PaimonColumnType {
  const { type, isNullable } = member;
  if (!isNested(type)) return `${baseTypeOf(member)}${isNullable ? '?' : ''}` as PaimonColumnType;
  const types = type.members.map(usualTypeOf);
  const mark = isNullable && { nullable: true };
  if (type.kind === 'array') return { array: types[0]!, ...mark };
  if (type.kind === 'map') return { map: [types[0]!, types[1]!], ...mark };
  return { row: Object.fromEntries(type.members.map(({ name }, i) => [name, types[i]!])), ...mark };
}

/** The name of the usual type without its `?`, or the kind of a nested one. */
export function baseTypeOf({ type, typeName }: Member): string {
  if (type.kind === 'integer' && type.bits === 64) return 'bigint';
  const plain = Object.keys(CREATED_AS).find((name) => CREATED_AS[name] === typeName);
  if (plain !== undefined) return plain;
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if (type.kind === 'timestamp') return `timestamp(${type.precision})`;
  return type.kind === 'timeOfDay' ? TIME_OF_DAY : type.kind;
}

/** A declared type may stand for a stored one of another size. Of a nested one, this looks only at the kind. */
export function canStandFor({ base, members }: Declared, { name, type }: Member): boolean {
  if (members.length > 0) return base === type.kind;
  if (base === TIME_OF_DAY) return type.kind === 'timeOfDay';
  const family = ({ kind }: ColumnType): string => (kind === 'float' ? 'double' : kind);
  return family(parseType(createdAs(base)!, name)) === family(type);
}
