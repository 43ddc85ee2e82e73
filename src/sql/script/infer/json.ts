/** Infers the columns of JSON Lines. */
import { MillraceError } from '../../../base/errors.js';
import { jsonlFormat } from '../../../connectors/files/jsonl.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import {
  BIGINT,
  BOOLEAN,
  type Column,
  DATE,
  DOUBLE,
  type Row,
  type SqlType,
  STRING,
  TIMESTAMP,
  TIMESTAMP_LTZ,
} from '../../types.js';
import { isObject } from '../formats/json.js';
import { textReaderOf } from '../formats/text-values.js';
import type { Text } from './csv.js';

/** An object with more fields than this is taken for a map. */
const MOST_FIELDS = 200;
/** What is nested deeper stays JSON text. */
const MOST_DEPTH = 16;
const TIMES = (
  [
    [DATE, /^\d{4}-\d\d-\d\d$/],
    [TIMESTAMP, /^\d{4}-\d\d-\d\d[T ][\d:.]+$/],
    [TIMESTAMP_LTZ, /^\d{4}-\d\d-\d\d[T ]\d/],
  ] as const
).map(([type, look]) => ({ type, look, read: textReaderOf(type, { zone: zoneNamed('UTC') }) }));

export function inferJson(texts: readonly Text[]): Column[] {
  const format = jsonlFormat<unknown>({ largeIntegers: 'bigint' });
  const parsed = texts.map(({ file, lines }) =>
    format.parse({
      bytes: lines,
      file,
      line: 1,
      layout: format.header(lines, true, file)?.layout ?? 'lines',
      isLast: true,
    }),
  );
  const rows = parsed.flatMap(({ records }) => records.filter(isObject));
  const [reject] = parsed.flatMap(({ rejects = [] }) => rejects);
  if (rows.length === 0 && reject !== undefined) throw new MillraceError(reject.message, { position: reject.position });
  // JSON.parse keeps no trace of the point in 2.0, which a program writes for a column of floats.
  const points = texts.flatMap(({ lines }) => [...lines.toString().matchAll(/"([^"\\]*)": ?-?\d+\.0\b/g)]);
  return columnsOf(rows, new Set(points.map(([, name]) => name!)), 0);
}

function columnsOf(rows: readonly Row[], floats: ReadonlySet<string>, depth: number): Column[] {
  const fields = new Map<string, unknown[]>();
  for (const [name, value] of rows.flatMap(Object.entries)) {
    if (!fields.has(name)) fields.set(name, []);
    fields.get(name)!.push(value);
  }
  return [...fields].map(([name, values]) => {
    const type = typeOf(values, floats, depth + 1);
    return { name, type: type === BIGINT && floats.has(name) ? DOUBLE : type };
  });
}

/** Values of several kinds are STRING, which takes any JSON as its text. */
function typeOf(all: readonly unknown[], floats: ReadonlySet<string>, depth: number): SqlType {
  const values = all.filter((value) => value !== null);
  if (values.length === 0 || depth > MOST_DEPTH) return STRING;
  if (values.every((value) => typeof value === 'boolean')) return BOOLEAN;
  const isBigint = (value: unknown): boolean => typeof value === 'bigint' && BigInt.asIntN(64, value) === value;
  if (values.every((value) => Number.isSafeInteger(value) || isBigint(value))) return BIGINT;
  if (values.every((value) => typeof value === 'number')) return DOUBLE;
  if (values.every(Array.isArray)) return { kind: 'ARRAY', element: typeOf(values.flat(), floats, depth + 1) };
  if (values.every(isObject)) {
    const names = new Set(values.flatMap(Object.keys));
    if (names.size > 0 && names.size <= MOST_FIELDS) return { kind: 'ROW', fields: columnsOf(values, floats, depth) };
    return { kind: 'MAP', key: STRING, value: typeOf(values.flatMap(Object.values), floats, depth + 1) };
  }
  if (!values.every((value) => typeof value === 'string')) return STRING;
  return (
    TIMES.find(({ look, read }) => values.every((text) => look.test(text) && read(text) !== undefined))?.type ?? STRING
  );
}
