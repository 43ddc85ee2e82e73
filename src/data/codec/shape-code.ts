/** Generates the code that writes and reads the fields of one shape. Numbers are inlined, so doubles stay unboxed. */
import { generate, property, quote } from '../../base/generate.js';
import { DOUBLE, INTEGER, MAX_NUMBER_BYTES } from './batch-format.js';

/** Where generated code writes. */
export interface FieldOutput {
  at: number;
  /** Makes room after `at`, which it may move. */
  reserve(sizeBytes: number): DataView;
  writeString(text: string): void;
}

/** What generated code needs of an encoder. */
export interface ValueWriter {
  write(value: unknown, depth: number): void;
}

/** What generated code needs of a decoder. `read` takes the tagged value at `at`, and moves `at` past it. */
export interface ValueReader {
  readonly view: DataView;
  at: number;
  read(): unknown;
}

/** Takes an object that has exactly the shape's names. Writes nothing and returns false unless it is a plain one. */
export type WriteShape = (object: object, tag: number, out: FieldOutput, writer: ValueWriter, depth: number) => boolean;
export type ReadShape = (reader: ValueReader) => object;

const MAX_CACHED_SHAPES = 1024;

/** Channels on a thread share code, so that it is compiled and warmed up once. */
function cached<Code>(compile: (names: readonly string[]) => Code): (names: readonly string[]) => Code {
  const cache = new Map<string, Code>();
  return (names) => {
    const key = JSON.stringify(names);
    let code = cache.get(key);
    if (code === undefined) {
      // Channels keep the code that they use, so nothing is lost but the sharing.
      if (cache.size === MAX_CACHED_SHAPES) cache.clear();
      code = compile(names);
      cache.set(key, code);
    }
    return code;
  };
}

export const writerOf: (names: readonly string[]) => WriteShape = cached(compileWriter);
export const readerOf: (names: readonly string[]) => ReadShape = cached(compileReader);

export function compileWriter(names: readonly string[]): WriteShape {
  // The loads come first because they tell V8 the hidden class, which makes the check of the prototype free.
  return generate<WriteShape>(
    {},
    `return function writeShape(object, tag, out, writer, depth) {
      ${names.map((name, index) => `const field${index} = object[${quote(name)}];`).join('\n')}
      if (Object.getPrototypeOf(object) !== Object.prototype) return false;
      let view = out.reserve(${1 + names.length * MAX_NUMBER_BYTES});
      let at = out.at;
      view.setUint8(at++, tag);
      ${names.map((_, index) => writeField(`field${index}`, names.length - index - 1)).join('\n')}
      out.at = at;
      return true;
    };`,
  );
}

function writeField(field: string, fieldsLeft: number): string {
  return `if (typeof ${field} !== 'number') {
    out.at = at;
    if (typeof ${field} === 'string') out.writeString(${field});
    else writer.write(${field}, depth);
    view = out.reserve(${fieldsLeft * MAX_NUMBER_BYTES});
    at = out.at;
  } else if ((${field} | 0) === ${field} && (${field} !== 0 || 1 / ${field} > 0)) {
    view.setUint8(at, ${INTEGER});
    view.setInt32(at + 1, ${field}, true);
    at += 5;
  } else {
    view.setUint8(at, ${DOUBLE});
    view.setFloat64(at + 1, ${field}, true);
    at += 9;
  }`;
}

export function compileReader(names: readonly string[]): ReadShape {
  // One literal gives the result the same hidden class as the user's own literal.
  return generate<ReadShape>(
    {},
    `return function readShape(reader) {
      const view = reader.view;
      let at = reader.at;
      let tag;
      ${names.map((_, index) => readField(`field${index}`)).join('\n')}
      reader.at = at;
      return { ${names.map((name, index) => `${property(name)}: field${index}`).join(', ')} };
    };`,
  );
}

function readField(field: string): string {
  return `let ${field};
  tag = view.getUint8(at);
  if (tag === ${INTEGER}) {
    ${field} = view.getInt32(at + 1, true);
    at += 5;
  } else if (tag === ${DOUBLE}) {
    ${field} = view.getFloat64(at + 1, true);
    at += 9;
  } else {
    reader.at = at;
    ${field} = reader.read();
    at = reader.at;
  }`;
}
