/**
 * The lines of a file are nearly always written by one program, so they differ only in their values. A shape is a
 * line with its values left out. Code generated for it compares the rest four bytes at a time, and builds the record
 * with one object literal, which is about three times as fast as `JSON.parse`. A line fits a shape only if it is
 * valid JSON with the same result; any other line is left to `JSON.parse`.
 */
import { generate, property } from '../../base/generate.js';
import { EXACT_DIGITS } from '../cells/exact-digits.js';
import { type JsonScanner, MAX_PART_DEPTH } from './scanner.js';

type ReadShape = (scanner: JsonScanner) => object | undefined;

const MAX_SHAPES = 8;
const MAX_VALUES = 128;
const MAX_LINE_LENGTH = 16 * 1024;
/** After this many more misses than hits, shapes rest for this many lines, and are then learned anew. */
const MAX_DEBT = 256;
const REST_LINES = 100_000;

const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g;

export class JsonShapes {
  private shapes: ReadShape[] = [];
  private debt = 0;
  private resting = 0;

  /** `isWanted` says which fields of a record's top level to read. The others are only checked to be valid. */
  constructor(private readonly isWanted: (name: string) => boolean = () => true) {}

  /** Reads the record at `scanner.at` and moves to its end, or returns undefined and stays. */
  read(scanner: JsonScanner): object | undefined {
    const { shapes } = this;
    const start = scanner.at;
    for (let i = 0; i < shapes.length; i++) {
      const record = shapes[i]!(scanner);
      if (record !== undefined) {
        if (this.debt > 0) this.debt--;
        return record;
      }
      scanner.at = start;
    }
    return undefined;
  }

  /** `line` is valid JSON that `read` has missed. */
  learn(line: string): void {
    if (this.resting > 0) {
      this.resting--;
    } else if (++this.debt > MAX_DEBT) {
      this.shapes = [];
      this.debt = 0;
      this.resting = REST_LINES;
    } else if (this.shapes.length < MAX_SHAPES && line.length <= MAX_LINE_LENGTH && /^\s*\{/.test(line)) {
      const shape = compileShape(line, this.isWanted);
      if (shape !== undefined) this.shapes.push(shape);
    }
  }
}

/** Nested objects are part of the shape. An array counts as one value, since its length varies. */
function compileShape(line: string, isWanted: (name: string) => boolean): ReadShape | undefined {
  const steps: string[] = [];
  let literal = '';
  let values = 0;
  let fixedFrom = 0;
  let arrayDepth = 0;
  let objectDepth = 0;
  /** Whether the tokens are those of a field that is left out. */
  let isSkipping = false;
  const tokens = [...line.matchAll(TOKEN)];
  for (const [i, { 0: token, index }] of tokens.entries()) {
    if (arrayDepth === 0) {
      const isName = tokens[i + 1]?.[0] === ':';
      if (isName || '{}:,'.includes(token)) {
        objectDepth += token === '{' ? 1 : token === '}' ? -1 : 0;
        if (objectDepth > MAX_PART_DEPTH) return undefined;
        if (isName && objectDepth === 1) isSkipping = !isWanted(JSON.parse(token));
        if (!isSkipping || objectDepth === 0) literal += isName ? property(JSON.parse(token)) : token;
        continue;
      }
      steps.push(expect(line.slice(fixedFrom, index)));
      const name = `value${values++}`;
      steps.push(valueCode(name, token, !isSkipping));
      if (!isSkipping) literal += name;
    }
    arrayDepth += token === '[' ? 1 : token === ']' ? -1 : 0;
    fixedFrom = index + token.length;
  }
  if (tokens.length > MAX_VALUES * 8 || values > MAX_VALUES) return undefined;
  return generate(
    {},
    `return (scanner) => {
      const { view, bytes } = scanner;
      const { length } = bytes;
      let { at } = scanner;
      let start, byte = 0;
      ${steps.join('\n')}
      ${expect(line.slice(fixedFrom))}
      scanner.at = at;
      return scanner.isAtEnd() ? ${literal} : undefined;
    };`,
  );
}

/**
 * Code that moves past a value and sets `name` to it, or returns. It expects one like `sample`. Plain text and whole
 * numbers are read in line, where V8 learns for each field by itself whether 32 bits hold its numbers.
 */
function valueCode(name: string, sample: string, isWanted: boolean): string {
  const anyValue = `scanner.at = start; ${name} = scanner.value(); if (${name} === undefined) return; at = scanner.at;`;
  if (sample[0] === '"') {
    return `let ${name}; start = at;
      if (at < length && bytes[at] === 0x22) {
        while (++at < length && (byte = bytes[at]) > 0x1f && byte < 0x80 && byte !== 0x22 && byte !== 0x5c);
      }
      if (at > start && at < length && byte === 0x22) { ${isWanted ? `${name} = scanner.ascii(start + 1, at);` : ''} at++; }
      else { ${anyValue} }`;
  }
  if (!/^\d+$/.test(sample)) return `let ${name}; start = at; ${anyValue}`;
  // A point or an exponent after the digits would fail the comparison that follows, so they are looked for here.
  return `let ${name} = 0; start = at;
    for (; at < length && ((byte = bytes[at]) ^ 0x30) <= 9; at++) ${isWanted ? `${name} = ${name} * 10 + (byte ^ 0x30)` : ''};
    if (at === start || at - start > ${EXACT_DIGITS} || (at - start > 1 && bytes[start] === 0x30) ||
      byte === 0x2e || (byte | 0x20) === 0x65) { ${anyValue} }`;
}

/** Code that moves past `text`, or returns. */
function expect(text: string): string {
  const bytes = Buffer.from(text);
  const differs = [`at + ${bytes.length} > length`];
  for (let at = 0; at < bytes.length; at += bytes.length - at >= 4 ? 4 : 1) {
    const isWord = bytes.length - at >= 4;
    differs.push(
      isWord ? `view.getInt32(at + ${at}, true) !== ${bytes.readInt32LE(at)}` : `bytes[at + ${at}] !== ${bytes[at]}`,
    );
  }
  return `if (${differs.join(' || ')}) return; at += ${bytes.length};`;
}
