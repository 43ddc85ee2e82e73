/** Functions that read and write JSON text. */
import { show } from '../../base/errors.js';
import type { Apply, Expr } from '../expressions/expr.js';
import { BOOLEAN, isFloating, isNumeric, isTimestamp, type Row, type SqlType, STRING, SYMBOL } from '../types.js';
import { Call, type Definitions, plain } from './call.js';
import { conversionOf, writerOf } from './casting/conversions.js';
import {
  documentOf,
  documentText,
  isContainer,
  jsonPath,
  objectText,
  WrittenNumber,
} from './runtime/json-documents.js';
import { bufferOf } from './runtime/text.js';
import { timestampText } from './runtime/time-text.js';

/** The text, the path and the clauses of a function that reads JSON. */
class Reading {
  readonly args: Expr[];
  readonly pathOf: (text: string) => ReturnType<typeof jsonPath>;
  readonly #words: string[];

  constructor(
    private readonly call: Call,
    allowed: RegExp,
  ) {
    const clauses = call.count(2, Infinity).slice(2);
    this.args = [...new Call(call.name, call.args.slice(0, 2), call.site).typed([STRING, STRING]), ...clauses];
    this.pathOf = call.prepared(this.args[1], jsonPath);
    this.#words = this.args.map((arg, i) => (arg.type.kind === 'SYMBOL' ? call.word(i) : ''));
    this.#words.forEach((word, i) => {
      const isValue = /^(?:DEFAULT|RETURNING)/.test(this.#words[i - 1] ?? '');
      if (i >= 2 && !isValue && !allowed.test(word))
        call.fail(`${call.name} does not take ${word || 'a third argument'}.`);
    });
  }

  /** The words of the clause before its ending, such as 'NULL' for ' ON EMPTY'. */
  choice(ending: string): string | undefined {
    return this.#words.find((word) => word.endsWith(ending))?.slice(0, -ending.length);
  }

  /** The position of the value that follows these words, or 0. */
  after(words: string): number {
    return this.#words.indexOf(words) + 1;
  }

  get returned(): SqlType {
    return this.args[this.after('RETURNING') || -1]?.type ?? STRING;
  }

  fail(event: string, text: unknown, path: unknown): never {
    return this.call.fail(
      `${this.call.name} finds ${event === 'EMPTY' ? 'nothing' : 'no fitting value'} at ${show(path)} in ${show(text)}.`,
    );
  }
}

const scalarText = (value: unknown): string => (value instanceof WrittenNumber ? value.text : String(value));

/** A path in lax mode that leads nowhere is EMPTY. In strict mode, which is the default, it is an ERROR. */
function jsonValue(call: Call): Expr {
  const reading = new Reading(call, /^(?:RETURNING|(?:NULL|ERROR|DEFAULT) ON \w+)$/);
  const type = reading.returned;
  const convert =
    conversionOf(STRING, type, call.site.zone) ?? call.fail(`JSON_VALUE cannot return a value of type ${type.kind}.`);
  const [onEmpty, onError] = ['EMPTY', 'ERROR'].map((event) => {
    const at = reading.after(`DEFAULT ON ${event}`);
    if (at > 0) reading.args[at] = call.as(reading.args[at]!, type);
    const mustFail = reading.choice(` ON ${event}`) === 'ERROR';
    return (values: unknown[]) => (mustFail ? reading.fail(event, values[0], values[1]) : at > 0 ? values[at] : null);
  });
  return call.lenient(reading.args, type, (...values: unknown[]) => {
    if (values[0] === null || values[1] === null) return null;
    const { isLax, find } = reading.pathOf(values[1] as string);
    const value = find(documentOf(values[0] as string)) ?? null;
    if (value === null || isContainer(value)) return (isLax ? onEmpty : onError)!(values);
    return convert(scalarText(value) as never) ?? onError!(values);
  });
}

function jsonQuery(call: Call): Expr {
  const reading = new Reading(call, /^(?:RETURNING|.* WRAPPER|(?:NULL|ERROR|EMPTY \w+) ON \w+)$/);
  const type = reading.returned;
  const isArray = type.kind === 'ARRAY' && type.element.kind === 'STRING';
  if (!isArray && type.kind !== 'STRING') call.fail('JSON_QUERY returns a STRING or an ARRAY<STRING>.');
  const wrapper = reading.choice(' WRAPPER');
  const written = (value: unknown) =>
    isArray
      ? (value as unknown[]).map((own) => (own === null || typeof own === 'string' ? own : documentText(own)))
      : documentText(value);
  const otherwise = (event: string, text: string, path: string) => {
    const choice = reading.choice(` ON ${event}`);
    if (choice === 'ERROR') reading.fail(event, text, path);
    return choice?.startsWith('EMPTY') ? written(isArray || choice === 'EMPTY ARRAY' ? [] : {}) : null;
  };
  return call.lenient(reading.args, type, (text: string | null, path: string | null) => {
    if (text === null || path === null) return null;
    const { isLax, find } = reading.pathOf(path);
    const found = find(documentOf(text)) ?? null;
    const isWrapped =
      found !== null && (wrapper === 'WITH UNCONDITIONAL' || (wrapper === 'WITH CONDITIONAL' && !Array.isArray(found)));
    const value = isWrapped ? [found] : found;
    if (!isContainer(value)) return otherwise(isLax ? 'EMPTY' : 'ERROR', text, path);
    return isArray && !Array.isArray(value) ? otherwise('ERROR', text, path) : written(value);
  });
}

function jsonExists(call: Call): Expr {
  const reading = new Reading(call, /^(?:TRUE|FALSE|UNKNOWN|ERROR) ON ERROR$/);
  const choice = reading.choice(' ON ERROR');
  return call.strict(reading.args, BOOLEAN, (text: string, path: string) => {
    const { isLax, find } = reading.pathOf(path);
    const isFound = (find(documentOf(text)) ?? null) !== null;
    if (isFound || isLax) return isFound;
    return choice === 'ERROR' ? reading.fail(choice, text, path) : choice === 'UNKNOWN' ? null : choice === 'TRUE';
  });
}

type Writer = (value: unknown) => string;

function jsonWriterOf(type: SqlType, call: Call): Writer {
  const write = presentWriterOf(type, call);
  return (value) => (value === null ? 'null' : write(value as never));
}

function presentWriterOf(type: SqlType, call: Call): (value: never) => string {
  if (type.kind === 'ARRAY') {
    const element = jsonWriterOf(type.element, call);
    return (values: unknown[]) => `[${values.map(element).join()}]`;
  }
  if (type.kind === 'MAP') {
    if (type.key.kind !== 'STRING') call.fail('Only a map whose keys are strings can be written as JSON.');
    const write = jsonWriterOf(type.value, call);
    return (map: Map<string, unknown>) => objectText(Array.from(map, ([key, value]) => [String(key), write(value)]));
  }
  if (type.kind === 'ROW') {
    const fields = type.fields.map(({ name, type }) => ({ name, write: jsonWriterOf(type, call) }));
    return (row: Row) => objectText(fields.map(({ name, write }) => [name, write(row[name] ?? null)]));
  }
  if (type.kind === 'BOOLEAN') return String;
  if (type.kind === 'BYTES') return (bytes: Uint8Array) => `"${bufferOf(bytes).toString('base64')}"`;
  if (isTimestamp(type))
    return (timeMs: number) =>
      `"${timestampText(timeMs, 3)
        .replace(' ', 'T')
        .replace(/\.?0*$/, '')}${type.kind === 'TIMESTAMP' ? '' : 'Z'}"`;
  const write = writerOf(type, call.site.zone);
  if (isFloating(type)) return (value: never) => (Number.isFinite(value) ? write(value) : `"${value}"`);
  return isNumeric(type) ? write : (value: never) => JSON.stringify(write(value));
}

/** The result of these functions is nested as JSON, where any other string is quoted. */
const NESTED = new Set(['JSON', 'JSON_OBJECT', 'JSON_ARRAY']);

function building(
  call: Call,
  skipsNullsByDefault: boolean,
  build: (texts: (string | undefined)[], values: unknown[]) => string,
): Expr {
  const hasClause = call.args.at(-1)?.type.kind === 'SYMBOL';
  const skipsNulls = hasClause ? call.word(call.args.length - 1) === 'ABSENT ON NULL' : skipsNullsByDefault;
  const writers = call.args
    .slice(0, hasClause ? -1 : undefined)
    .map((arg): Writer => (arg.kind === 'apply' && NESTED.has(arg.name) ? String : jsonWriterOf(arg.type, call)));
  const built = call.lenient(call.args, STRING, (...values: unknown[]) =>
    build(
      writers.map((write, i) => (skipsNulls && values[i] === null ? undefined : write(values[i]))),
      values,
    ),
  );
  return keptWhole(built);
}

/** Keeps the call from being folded into a constant, which would lose its name. */
const keptWhole = (built: Apply): Expr => ({
  ...built,
  isVolatile: built.args.every(({ kind }) => kind === 'constant'),
});

export const JSON_FUNCTIONS: Definitions = {
  JSON_VALUE: jsonValue,
  JSON_QUERY: jsonQuery,
  JSON_EXISTS: jsonExists,
  'IS JSON': (call) =>
    call.lenient(call.typed([STRING, SYMBOL]), BOOLEAN, (text: string | null, wanted: string) => {
      const document = text === null ? undefined : documentOf(text);
      return (
        document !== undefined &&
        (wanted === 'VALUE' ||
          wanted === (Array.isArray(document) ? 'ARRAY' : isContainer(document) ? 'OBJECT' : 'SCALAR'))
      );
    }),
  JSON_STRING: (call) => call.strict(call.count(1), STRING, jsonWriterOf(call.args[0]!.type, call)),
  JSON_ARRAY: (call) => building(call, true, (texts) => `[${texts.filter((text) => text !== undefined).join()}]`),
  JSON_OBJECT: (call) => {
    if (call.args.some(({ type }, i) => i % 2 === 0 && type.kind !== 'STRING' && type.kind !== 'SYMBOL'))
      call.mismatch('strings as keys');
    const keyOf = (key: unknown) => (key as string | null) ?? call.fail('A key of JSON_OBJECT is NULL.');
    return building(call, false, (texts, values) =>
      objectText(
        texts.flatMap((text, i) => (i % 2 === 1 && text !== undefined ? [[keyOf(values[i - 1]), text] as const] : [])),
      ),
    );
  },
  JSON: (call) =>
    keptWhole(
      call.strict(call.typed([STRING]), STRING, (text: string) => {
        if (text.trim() === '') return null;
        const document = documentOf(text);
        return document === undefined ? call.fail(`${show(text)} is not JSON.`) : documentText(document);
      }),
    ),
  JSON_QUOTE: plain([STRING], STRING, (text: string) =>
    JSON.stringify(text).replace(/[/\u0080-\uffff]/g, (unit) =>
      unit === '/' ? '\\/' : `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  ),
  JSON_UNQUOTE: plain([STRING], STRING, (text: string) =>
    text[0] === '"' && text.at(-1) === '"' ? (documentOf(text) ?? text) : text,
  ),
};
