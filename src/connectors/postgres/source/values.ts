/** Turns the text that the server sends into the values of the project's column types, and rows of it into records. */
import { show } from '../../../base/errors.js';
import { generate, property, quote } from '../../../base/generate.js';
import type { RowChange, Undecodable } from '../../../contracts/connector.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { baseOf, type CsvColumns, checkColumns, textParserOf } from '../../../formats/cells/column-types.js';
import { KIND } from '../../../formats/cells/row-fields.js';
import { IsoTimes } from '../../../formats/cells/time-text.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import { BadJson, checkJsonSize, largeIntegersAs, parseJson } from '../../../formats/json/text.js';
import type { FileColumns } from '../../../formats/parquet/types.js';
import type { Cell } from '../types.js';

/** It throws `BadCell`. */
export type Parse = (text: string) => unknown;

/** A column as the job wants it. */
export interface Field {
  readonly name: string;
  readonly isNullable: boolean;
  readonly parse: Parse;
}

/** A type beneath any domains. For an array, `scalar` is that of its items. It is empty unless the type is built in. */
export interface BaseType {
  readonly scalar: string;
  readonly isArray: boolean;
}

/** These settings give each value one exact text, whatever the server's defaults are. */
export const TEXT_FORM = {
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  extra_float_digits: '3',
  bytea_output: 'hex',
} as const;

const UTC = zoneNamed(undefined);
const STYLE = { zone: UTC, dateOrder: undefined, decimal: '.', doubtsPoint: false } as const;
const LONG_NUMBERS = largeIntegersAs('bigint');
const asText: Parse = (text) => text;

export function parseBytes(text: string): Uint8Array {
  if (text.startsWith('\\x')) return new Uint8Array(Buffer.from(text.slice(2), 'hex'));
  throw new BadCell('is not the value of a bytea column. Declare another type.');
}

export function parseDocument(text: string, longNumbers = LONG_NUMBERS): unknown {
  try {
    checkJsonSize(text);
    return parseJson(text, longNumbers);
  } catch (error) {
    if (!(error instanceof BadJson || error instanceof SyntaxError)) throw error;
    throw new BadCell(`cannot be read as JSON (${error.message}). Declare the column as text.`);
  }
}

/** Reads an array of any number of dimensions. Its bounds, as in `[0:1]={1,2}`, are dropped. */
export function arrayOf(parseItem: Parse): Parse {
  return (text) => {
    if (!/^[[{].*\}$/s.test(text)) throw new BadCell('is not an array. Declare another type.');
    const open: unknown[][] = [[]];
    for (let at = text.indexOf('{'); at < text.length; at++) {
      const start = at;
      if (text[at] === '{') open.push([]);
      else if (text[at] === '}') open.at(-2)?.push(open.pop());
      else if (text[at] === '"') {
        for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === '\\') at++;
        open.at(-1)!.push(parseItem(text.slice(start + 1, at).replace(/\\(.)/gs, '$1')));
      } else if (text[at] !== ',') {
        while (text[at + 1] !== ',' && text[at + 1] !== '}') at++;
        const item = text.slice(start, at + 1);
        open.at(-1)!.push(item === 'NULL' ? null : parseItem(item));
      }
    }
    return open[0]![0];
  };
}

/** ISO 8601, as `timestamp(6)` has it. Infinities and years before Christ stay as the server spells them. */
function timestampText(suffix: string): Parse {
  return (text) => {
    const [, date, clock, digits] = /^(\d{4,}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?(?:\+00)?$/.exec(text) ?? [];
    if (date === undefined) return text;
    return `${date}T${clock}${digits ? `.${digits.padEnd(digits.length > 3 ? 6 : 3, '0')}` : ''}${suffix}`;
  };
}

const EXACT_FORMS = new Map<string, Parse>([
  ['bool', (text) => text === 't'],
  ...['int2', 'int4', 'oid', 'float4', 'float8'].map((name) => [name, Number] as const),
  ['int8', BigInt],
  ['bytea', parseBytes],
  ['timestamp', timestampText('')],
  ['timestamptz', timestampText('Z')],
  ['json', (text) => parseDocument(text)],
  ['jsonb', (text) => parseDocument(text)],
]);

/** A column that the job has not declared. Any type that is not listed above stays text. */
export function exactField(name: string, { scalar, isArray }: BaseType): Field {
  const parse = EXACT_FORMS.get(scalar) ?? asText;
  return { name, isNullable: true, parse: isArray ? arrayOf(parse) : parse };
}

export function declaredFields(connector: string, columns: FileColumns | undefined): Field[] | undefined {
  if (columns === undefined) return undefined;
  const isBytes = (type: unknown): boolean => type === 'bytes' || type === 'bytes?';
  const isObject = typeof columns === 'object' && columns !== null && !Array.isArray(columns);
  const asCells = isObject && Object.entries(columns).map(([name, type]) => [name, isBytes(type) ? 'string' : type]);
  checkColumns(connector, (asCells ? Object.fromEntries(asCells) : columns) as CsvColumns);
  return Object.entries(columns).map(([name, type]) => ({
    name,
    isNullable: type.endsWith('?'),
    parse: isBytes(type) ? parseBytes : parserOf(baseOf(type)),
  }));
}

/** The usual spellings of numbers and times are read without the general parser. */
function parserOf(base: string): Parse {
  if (base === 'string') return asText;
  const parser = textParserOf(base)!;
  const general: Parse = (text) => parser(text, STYLE);
  if (base === 'int' || base === 'int32') return (text) => (/^\d{1,9}$/.test(text) ? Number(text) : general(text));
  if (base === 'float') return (text) => (/^-?\d{1,20}(?:\.\d+)?$/.test(text) ? Number(text) : general(text));
  const [precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(base)?.slice(1).map(Number) ?? [];
  if (precision! > scale!) {
    const fraction = scale === 0 ? '' : `\\.\\d{${scale}}`;
    const usual = new RegExp(`^(?:0|-?[1-9]\\d{0,${precision! - scale! - 1}})${fraction}$`);
    return (text) => (usual.test(text) ? text : general(text));
  }
  if (base !== 'time') return general;
  const isoTimes = new IsoTimes(UTC);
  return (text) => {
    const timeMs = isoTimes.ofText(text.endsWith('+00') ? text.slice(0, -'+00'.length) : text);
    return Number.isNaN(timeMs) ? general(text) : timeMs;
  };
}

/** Makes records of rows whose cells have the names `columns`. Those include the names of all the fields. */
export class RowReader {
  /** Throws `BadCell`. */
  readonly read: (cells: readonly Cell[], kind: RowChange['_kind'] | undefined) => Record<string, unknown>;

  constructor(
    private readonly fields: readonly Field[],
    private readonly columns: readonly string[],
    hasKind: boolean,
  ) {
    const values = fields.flatMap(({ name, isNullable }, i) => {
      const cell = `cells[${columns.indexOf(name)}]`;
      const value = `${property(name)}: ${cell} === null ? ${isNullable ? 'null' : 'refuseNull()'} : parse${i}(${cell})`;
      return hasKind && name === KIND ? [] : [value];
    });
    if (hasKind) values.push(`${quote(KIND)}: kind`);
    const parsers = Object.fromEntries(fields.map(({ parse }, i) => [`parse${i}`, parse]));
    this.read = generate({ ...parsers, refuseNull }, `return (cells, kind) => ({ ${values} });`);
  }

  /** Says which cell `read` has thrown `error` for. Any other error is thrown again. */
  rejectOf(error: unknown, cells: readonly Cell[], position: string): Undecodable {
    const texts = this.fields.map(({ name }) => cells[this.columns.indexOf(name)] as Cell);
    for (const [i, { name, isNullable, parse }] of this.fields.entries()) {
      try {
        if (texts[i] !== null) parse(texts[i]!);
        else if (!isNullable) refuseNull();
      } catch (own) {
        if (!(own instanceof BadCell)) throw own;
        const record = Object.fromEntries(this.fields.map((field, at) => [field.name, texts[at]]));
        return { message: own.messageFor(name, texts[i]), record, position };
      }
    }
    throw error;
  }
}

function refuseNull(): never {
  throw new BadCell(`is no value. To allow that, end the column's type with ?, as in ${show('int?')}.`);
}

/** Gathers the records and rejects of one read. */
export class Gathered {
  readonly records: Record<string, unknown>[] = [];
  readonly rejects: Undecodable[] = [];

  /** `place` says where the rows are from. */
  constructor(private readonly place: string) {}

  readonly locate = (): string => this.place;

  add(reader: RowReader, cells: readonly Cell[], kind: RowChange['_kind'] | undefined): void {
    try {
      this.records.push(reader.read(cells, kind));
    } catch (error) {
      this.rejects.push(reader.rejectOf(error, cells, this.place));
    }
  }
}
