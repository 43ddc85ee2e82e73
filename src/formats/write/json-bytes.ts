/** Writes the lines of `jsonLines` as bytes. Plain data takes a quick way, and all else goes through `jsonLines`. */
import { generate, quote } from '../../base/generate.js';
import { jsonLines, type NegativeZero } from '../json/lines.js';
import { type AddRecord, asciiWhere, type ByteBuffer, SHORT_CHARACTERS } from './byte-buffer.js';
import { LineCode } from './line-code.js';
import { addNumber, putNumber } from './numerals.js';

/** A record beyond either is left to `jsonLines`, which has the limits. */
const MAX_DEPTH = 32;
const MAX_RECORD_BYTES = 2 ** 20;
/** V8 does not optimize a function for many more. */
const MAX_SHAPE_FIELDS = 128;
const QUOTE = 0x22;
const COMMA = 0x2c;
const UNESCAPED = asciiWhere((character) => JSON.stringify(character).length === 3);
/** V8 answers this for nothing in a loop over the fields, as it does not `Object.hasOwn`. */
const isOwn = Object.prototype.hasOwnProperty;

/** Returns false, having added any part of it, for a value that is not plain data or would pass the offset `limit`. */
type AddValue = (out: ByteBuffer, value: unknown, limit: number, depth: number) => boolean;

/** Code is generated for the shape of the first record. If the result throws, it has added nothing. */
export function jsonAdder(negativeZero: NegativeZero = '0'): AddRecord {
  let addShaped: AddValue | undefined;
  return (out, record) => {
    addShaped ??= shapedLike(record);
    const start = out.length;
    if (addShaped(out, record, start + MAX_RECORD_BYTES, 0)) {
      out.addByte(0x0a);
    } else {
      out.length = start;
      out.addText(jsonLines([record], negativeZero));
    }
  };
}

function shapedLike(first: unknown): AddValue {
  const names = isPlainObject(first) ? Object.keys(first) : [];
  if (names.length === 0 || names.length > MAX_SHAPE_FIELDS || names.join().length > 4096) return addValue;
  const line = new LineCode();
  const anyValue = line.throughBuffer('if (!addValue(out, value, limit, 1)) return false;');
  const fields = names.map((name, i) => {
    const likely = likelyCode(line, (first as Record<string, unknown>)[name], anyValue);
    return `${line.fixed(`${i === 0 ? '{' : ','}${JSON.stringify(name)}:`)}
      value = record[${quote(name)}];
      ${likely} else { ${anyValue} }`;
  });
  return generate<AddValue>(
    { names, addValue, putNumber, isPlainObject, isOwn },
    `return function addShaped(out, record, limit) {
      if (!isPlainObject(record)) return addValue(out, record, limit, 0);
      let count = 0;
      for (const name in record) {
        if (name !== names[count++] || !isOwn.call(record, name)) return addValue(out, record, limit, 0);
      }
      if (count !== ${names.length}) return addValue(out, record, limit, 0);
      let value;
      ${line.whole(fields.join('\n') + line.fixed('}'))}
      return true;
    };`,
  );
}

/** An `if` that puts `value`, provided that it is of the sample's type. */
function likelyCode(line: LineCode, sample: unknown, anyValue: string): string {
  if (typeof sample === 'boolean') return `if (typeof value === 'boolean') { ${line.truth('value')} }`;
  if (typeof sample !== 'string') {
    return `if (typeof value === 'number' && value - value === 0 && !Object.is(value, -0)) ${line.numeral('putNumber', 'value')}`;
  }
  const isUnescaped = 'code > 0x1f && code < 0x80 && code !== 0x22 && code !== 0x5c';
  return `if (typeof value === 'string') ${line.text('value', isUnescaped, anyValue, '"')}`;
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

const addValue: AddValue = (out, value, limit, depth) => {
  if (typeof value === 'string') return addString(out, value, limit);
  if (typeof value === 'number' && Number.isFinite(value) && !Object.is(value, -0)) addNumber(out, value);
  else if (typeof value === 'boolean') out.addText(value ? 'true' : 'false');
  else if (value === null) out.addText('null');
  else if (depth >= MAX_DEPTH || out.length > limit) return false;
  else if (Array.isArray(value)) return addArray(out, value, limit, depth + 1);
  else return isPlainObject(value) && addObject(out, value, limit, depth + 1);
  return true;
};

export function addString(out: ByteBuffer, text: string, limit: number): boolean {
  const start = out.length;
  if (start + text.length > limit) return false;
  out.addByte(QUOTE);
  if (text.length <= 4 * SHORT_CHARACTERS && out.addIfAllowed(text, UNESCAPED)) {
    out.addByte(QUOTE);
  } else {
    out.length = start;
    out.addText(JSON.stringify(text));
  }
  return true;
}

function addArray(out: ByteBuffer, items: readonly unknown[], limit: number, depth: number): boolean {
  if ('toJSON' in items) return false;
  out.addByte(0x5b);
  for (let i = 0; i < items.length; i++) {
    if (i > 0) out.addByte(COMMA);
    if (out.length > limit || !addValue(out, items[i], limit, depth)) return false;
  }
  out.addByte(0x5d);
  return true;
}

function addObject(out: ByteBuffer, fields: Record<string, unknown>, limit: number, depth: number): boolean {
  out.addByte(0x7b);
  const start = out.length;
  for (const name in fields) {
    if (out.length > start) out.addByte(COMMA);
    if (!isOwn.call(fields, name) || !addString(out, name, limit)) return false;
    out.addByte(0x3a);
    if (!addValue(out, fields[name], limit, depth)) return false;
  }
  out.addByte(0x7d);
  return true;
}
