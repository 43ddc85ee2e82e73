/** Converts between a program's values and a table's cells, for any declared type. */
import type { Cell } from '../../formats/parquet/cells.js';
import { type Converter, converterOf } from '../../formats/parquet/converters.js';
import { isNested, type Member } from '../../formats/parquet/nesting.js';
import { parseTimeOfDay, timeOfDayText } from '../../formats/parquet/spelling.js';
import { canStandFor, declaredOf } from './columns.js';
import type { PaimonColumnType } from './types.js';

type Convert = Pick<Converter, 'toCell' | 'toValue'>;

const TIMES_OF_DAY: Converter = {
  toCell: (value) => (typeof value === 'string' ? parseTimeOfDay(value) : undefined),
  toValue: (cell) => timeOfDayText(cell as number),
  wanted: "a time of day such as '08:30:00', with up to 3 digits after the second",
};

/** Undefined if the declared type cannot stand for the stored one. */
export function converterFor(declaredType: PaimonColumnType, stored: Member): Converter | undefined {
  const declared = declaredOf(declaredType, stored.name);
  const { type } = stored;
  if (!canStandFor(declared, stored)) return undefined;
  if (type.kind === 'timeOfDay') return TIMES_OF_DAY;
  if (!isNested(type)) return converterOf(declared.base, { ...stored, type });
  const parts: Part[] = [];
  for (const [name, memberType] of declared.members) {
    const place = type.members.findIndex((member) => member.name === name);
    const converter = place < 0 ? undefined : converterFor(memberType, type.members[place]!);
    if (converter === undefined) return undefined;
    parts.push({ name, place, ...withNulls(converter, declaredOf(memberType, name).isOptional, type.members[place]!) });
  }
  if (type.kind === 'row') return rows(parts, type.members);
  return type.kind === 'array' ? arrays(parts[0]!) : maps(parts[0]!, parts[1]!);
}

/** A member's converter, which also takes nulls. */
interface Part extends Converter {
  readonly name: string;
  readonly place: number;
}

function withNulls({ toCell, toValue, wanted }: Converter, isOptional: boolean, { isNullable }: Member): Converter {
  const [absentCell, absentValue] = [isOptional && isNullable ? null : undefined, isOptional ? null : undefined];
  return {
    toCell: (value) => (value === null || value === undefined ? absentCell : toCell(value)),
    toValue: (cell) => (cell === null ? absentValue : toValue(cell)),
    wanted: absentCell === null ? `${wanted} or null` : wanted,
  };
}

/** Undefined if any item converts to that. */
function convertAll<From, To>(items: Iterable<From>, convert: (item: From) => To | undefined): To[] | undefined {
  const all: To[] = [];
  for (const item of items) {
    const converted = convert(item);
    if (converted === undefined) return undefined;
    all.push(converted);
  }
  return all;
}

function arrays(element: Converter): Converter {
  return {
    toCell: (value) => (Array.isArray(value) ? convertAll(value, element.toCell) : undefined),
    toValue: (cell) => convertAll(cell as Cell[], element.toValue),
    wanted: `an array of (${element.wanted})`,
  };
}

function maps(key: Converter, value: Converter): Converter {
  const entries =
    <To>(way: keyof Convert) =>
    (entry: readonly unknown[]): [To, To] | undefined => {
      const pair = [key[way](entry[0] as Cell), value[way](entry[1] as Cell)];
      return pair.includes(undefined) ? undefined : (pair as [To, To]);
    };
  const [toCells, toValues] = [entries<Cell>('toCell'), entries<unknown>('toValue')];
  return {
    toCell: (given) => (given instanceof Map ? convertAll(given, toCells) : undefined),
    toValue(cell) {
      const pairs = convertAll(cell as Cell[][], toValues);
      return pairs && new Map(pairs);
    },
    wanted: `a Map from (${key.wanted}) to (${value.wanted})`,
  };
}

/** As with a table's columns, a member that the program does not declare is written as null. */
function rows(parts: readonly Part[], members: readonly Member[]): Converter {
  const sources = members.map(({ isNullable }, place): ((row: Record<string, unknown>) => Cell | undefined) => {
    const part = parts.find((each) => each.place === place);
    if (part === undefined) return () => (isNullable ? null : undefined);
    const { name, toCell } = part;
    return (row) => toCell(name in Object.prototype && !Object.hasOwn(row, name) ? null : row[name]);
  });
  const undeclared = members.filter(
    ({ isNullable }, place) => !isNullable && !parts.some((part) => part.place === place),
  );
  const needs = [
    ...parts.map(({ name, wanted }) => `${name} (${wanted})`),
    ...undeclared.map(({ name }) => `${name} (which is not declared)`),
  ];
  return {
    toCell(value) {
      if (typeof value !== 'object' || Array.isArray(value) || value instanceof Map) return undefined;
      return convertAll(sources, (source) => source(value as Record<string, unknown>));
    },
    toValue(cell) {
      const values = convertAll(parts, ({ place, toValue }) => toValue((cell as Cell[])[place]!));
      return values && Object.fromEntries(parts.map(({ name }, i) => [name, values[i]]));
    },
    wanted: `an object with ${needs.join(', ')}`,
  };
}
