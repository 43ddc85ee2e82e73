/** The types of a schema file's fields. A nested one is an object there. */
import { MillraceError, show } from '../../../base/errors.js';
import { parseType } from '../../../formats/parquet/cells.js';
import type { ColumnType, Member } from '../../../formats/parquet/nesting.js';

export type FieldType =
  | string
  | {
      readonly type: string;
      readonly element?: FieldType;
      readonly key?: FieldType;
      readonly value?: FieldType;
      readonly fields?: readonly Field[];
    };

export interface Field {
  readonly id: number;
  readonly name: string;
  readonly type: FieldType;
  readonly defaultValue?: string;
}

/** Elements, keys and values have no ids in a schema. In Parquet, Paimon derives them from that of their field. */
const DERIVED_IDS = 536_870_911;
const IDS_PER_FIELD = 1024;

export function memberOf({ id, name, type }: Field, column: string = name): Member {
  const typed = (spelled: FieldType | undefined, depth: number): Omit<Member, 'id' | 'name'> => {
    const text = typeof spelled === 'string' ? spelled : String(spelled?.type);
    const base = text.replace(/ NOT NULL$/i, '');
    const isNullable = base === text;
    if (typeof spelled !== 'object') return { type: plainTypeOf(base, column), typeName: base, isNullable };
    const offset = id * IDS_PER_FIELD + depth;
    const item = (name: string, of?: FieldType): Member => ({
      ...typed(of, depth + 1),
      name,
      id: DERIVED_IDS + offset,
    });
    // Parquet has no null keys.
    const key = (of?: FieldType): Member => ({ ...item('key', of), id: DERIVED_IDS - offset, isNullable: false });
    const nested = (kind: 'array' | 'map' | 'row', members: Member[]) => {
      const names = members.map((each) => (kind === 'row' ? `${each.name} ${each.typeName}` : each.typeName));
      return { type: { kind, members }, typeName: `${kind.toUpperCase()}<${names.join(', ')}>`, isNullable };
    };
    const { element, fields = [] } = spelled ?? {};
    // Early releases spelled the whole type here, as in ARRAY<INT>.
    const kind = /^\w*/.exec(base.toUpperCase())![0];
    if (kind === 'ARRAY') return nested('array', [item('element', element)]);
    if (kind === 'MAP') return nested('map', [key(spelled.key), item('value', spelled.value)]);
    if (kind === 'MULTISET') return nested('map', [key(element), item('value', 'INT NOT NULL')]);
    if (kind === 'ROW' && fields.length > 0)
      return nested(
        'row',
        fields.map((field) => memberOf(field, column)),
      );
    throw new MillraceError(`The column ${show(column)} has the type ${base}, which Millrace does not support.`);
  };
  return { id, name, ...typed(type, 1) };
}

function plainTypeOf(text: string, column: string): ColumnType {
  return /^TIME(?:\(\d\))?$/i.test(text) ? { kind: 'timeOfDay' } : parseType(text, column);
}
