/** JSON documents, whose numbers keep their digits, and the paths into them. */
import { randomUUID } from 'node:crypto';
import { MillraceError, show } from '../../../base/errors.js';
import { decimalText } from '../../../data/decimal.js';
import { parseDecimal } from './decimals.js';

/** A number that a double would print in another way, such as 1.50 or a long id. */
export class WrittenNumber {
  constructor(readonly text: string) {}
}

/** A JSON number as Java's BigDecimal prints it. */
function javaText(token: string): string {
  const value = parseDecimal(token);
  if (value === undefined) return token;
  const digits = String(value.units).replace('-', '');
  const exponent = digits.length - 1 - value.scale;
  if (value.scale >= 0 && exponent >= -6) return decimalText(value);
  return `${decimalText({ units: value.units, scale: digits.length - 1 })}E${exponent < 0 ? '' : '+'}${exponent}`;
}

const MAY_CHANGE = /[\d.]{16}|\.\d*0(?!\d)|\d[eE][+-]?\d|\.0{6}/;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/gs;
const MARK = randomUUID();

function parse(text: string): unknown {
  const document: unknown = JSON.parse(text);
  if (!MAY_CHANGE.test(text)) return document;
  const marked = text.replace(TOKENS, (token) =>
    token[0] === '"' || String(Number(token)) === javaText(token) ? token : `"${MARK}${javaText(token)}"`,
  );
  if (marked.length === text.length) return document;
  return JSON.parse(marked, (_, value) =>
    typeof value === 'string' && value.startsWith(MARK) ? new WrittenNumber(value.slice(MARK.length)) : value,
  );
}

let lastText: string | undefined;
let lastDocument: unknown;

/** Undefined if the text is not JSON. A query often reads several fields of one text, which is then parsed once. */
export function documentOf(text: string): unknown {
  if (text === lastText) return lastDocument;
  lastText = text;
  try {
    lastDocument = parse(text);
  } catch {
    lastDocument = undefined;
  }
  return lastDocument;
}

export const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !(value instanceof WrittenNumber);

/** An object of these keys and JSON texts, in the order of the keys. */
export function objectText(entries: Iterable<readonly [string, string]>): string {
  const sorted = [...new Map(entries)].sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${sorted.map(([key, text]) => `${JSON.stringify(key)}:${text}`).join()}}`;
}

export function documentText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(documentText).join()}]`;
  if (isContainer(value)) return objectText(Object.entries(value).map(([key, own]) => [key, documentText(own)]));
  return value instanceof WrittenNumber ? value.text : JSON.stringify(value);
}

export interface JsonPath {
  readonly isLax: boolean;
  /** Undefined if the document has nothing there. A path that can match several values gives an array of them. */
  find(document: unknown): unknown;
}

const STEP =
  /(\.\.)?(?:\.?(\*)|\.?([^.[\]\s*()]+)|\.?\[\s*(?:(\*)|'([^']*)'|"([^"]*)"|(-?\d+(?:\s*,\s*-?\d+)*)|(-?\d*):(-?\d*))\s*\])/y;

const childrenOf = (value: unknown): unknown[] => (isContainer(value) ? Object.values(value) : []);
const descendantsOf = (value: unknown): unknown[] => [value, ...childrenOf(value).flatMap(descendantsOf)];

function childOf(value: unknown, key: string | number): unknown {
  if (Array.isArray(value)) return typeof key === 'number' ? value.at(key) : undefined;
  return typeof key === 'string' && isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function jsonPath(text: string): JsonPath {
  const [, mode, steps] = /^\s*(?:(lax|strict)\s+)?\$?(.*)$/is.exec(text.trimEnd())!;
  const selectors: ((value: unknown) => unknown[])[] = [];
  let keys: (string | number)[] | undefined = [];
  for (STEP.lastIndex = 0; STEP.lastIndex < steps!.length; ) {
    const match = STEP.exec(steps!);
    if (match === null)
      throw new MillraceError(
        `The JSON path ${show(text)} is not supported. Write one like '$.items[0].name', without filters or functions.`,
      );
    const [, deep, star, name, boxedStar, single, double, indexes, from, to] = match;
    const own = indexes?.split(',').map(Number) ?? [name ?? single ?? double].filter((key) => key !== undefined);
    if (deep) selectors.push(descendantsOf);
    if (star ?? boxedStar) selectors.push(childrenOf);
    else if (from !== undefined)
      selectors.push((value) => (Array.isArray(value) ? value.slice(Number(from), to ? Number(to) : undefined) : []));
    else selectors.push((value) => own.map((key) => childOf(value, key)).filter((child) => child !== undefined));
    keys = keys && !deep && own.length === 1 ? [...keys, own[0]!] : undefined;
  }
  const find = (document: unknown) =>
    keys
      ? keys.reduce(childOf, document)
      : selectors.reduce<unknown[]>((values, select) => values.flatMap(select), [document]);
  return { isLax: mode?.toLowerCase() === 'lax', find };
}
