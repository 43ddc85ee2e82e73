/**
 * The lines of a file are nearly always written by one program, so they differ only in their values. A shape is a
 * line with its values left out. Code generated for it compares the rest four bytes at a time, and builds the record
 * with one object literal, which is about three times as fast as `JSON.parse`. A line fits a shape only if it is
 * valid JSON with the same result; any other line is left to `JSON.parse`.
 */
import { generate, property } from '../../base/generate.js';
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
      const shape = compileShape(line);
      if (shape !== undefined) this.shapes.push(shape);
    }
  }
}

/** Nested objects are part of the shape. An array counts as one value, since its length varies. */
function compileShape(line: string): ReadShape | undefined {
  const steps: string[] = [];
  let literal = '';
  let values = 0;
  let fixedFrom = 0;
  let arrayDepth = 0;
  let objectDepth = 0;
  const tokens = [...line.matchAll(TOKEN)];
  for (const [i, { 0: token, index }] of tokens.entries()) {
    if (arrayDepth === 0) {
      const isName = tokens[i + 1]?.[0] === ':';
      if (isName || '{}:,'.includes(token)) {
        objectDepth += token === '{' ? 1 : token === '}' ? -1 : 0;
        if (objectDepth > MAX_PART_DEPTH) return undefined;
        literal += isName ? property(JSON.parse(token)) : token;
        continue;
      }
      const name = `value${values++}`;
      steps.push(expect(line.slice(fixedFrom, index)), `const ${name} = scanner.value();`);
      steps.push(`if (${name} === undefined) return;`);
      literal += name;
    }
    arrayDepth += token === '[' ? 1 : token === ']' ? -1 : 0;
    fixedFrom = index + token.length;
  }
  if (tokens.length > MAX_VALUES * 8 || values > MAX_VALUES) return undefined;
  return generate(
    {},
    `return (scanner) => {
      const { view, bytes } = scanner;
      let at;
      ${steps.join('\n')}
      ${expect(line.slice(fixedFrom))}
      return scanner.isAtEnd() ? ${literal} : undefined;
    };`,
  );
}

/** Code that moves past `text`, or returns. */
function expect(text: string): string {
  const bytes = Buffer.from(text);
  const differs = [`at + ${bytes.length} > bytes.length`];
  for (let at = 0; at < bytes.length; at += bytes.length - at >= 4 ? 4 : 1) {
    const isWord = bytes.length - at >= 4;
    differs.push(
      isWord ? `view.getInt32(at + ${at}, true) !== ${bytes.readInt32LE(at)}` : `bytes[at + ${at}] !== ${bytes[at]}`,
    );
  }
  return `at = scanner.at; if (${differs.join(' || ')}) return; scanner.at = at + ${bytes.length};`;
}
