/** Generates the code that writes, reads and copies the objects of one shape. Numbers are inlined, so they stay unboxed. */
import { generate, property, quote } from '../../base/generate.js';
import { DOUBLE, INTEGER } from '../stored/row.js';

/** A tag and an f64. */
export const MAX_NUMBER_BYTES = 9;

export interface FieldWriter {
  at: number;
  /** Makes room after `at`, which it may move. */
  reserve(sizeBytes: number): DataView;
  writeString(text: string): void;
  writeNested(value: unknown, depth: number): void;
}

export interface FieldReader {
  readonly view: DataView;
  at: number;
  /** Takes the tagged value at `at`, and moves `at` past it. */
  read(): unknown;
}

export interface FieldCopier {
  sizeBytes: number;
  copyObject(value: object, depth: number): unknown;
}

export type ReadShape = (reader: FieldReader) => object;

/** `write` and `copy` take an object with exactly the shape's names, and refuse it unless it is a plain one. */
export interface ShapeCode {
  readonly write: (object: object, tag: number, out: FieldWriter, depth: number) => boolean;
  readonly read: ReadShape;
  readonly copy: (object: object, copier: FieldCopier, depth: number) => object | undefined;
}

const MAX_CACHED_SHAPES = 1024;
const cache = new Map<string, ShapeCode>();

/** A thread compiles each shape once. Shapes keep the code that they use, so emptying the cache loses only the sharing. */
export function codeOf(namesJson: string): ShapeCode {
  let code = cache.get(namesJson);
  if (code === undefined) {
    if (cache.size === MAX_CACHED_SHAPES) cache.clear();
    code = compile(JSON.parse(namesJson) as string[]);
    cache.set(namesJson, code);
  }
  return code;
}

function compile(names: readonly string[]): ShapeCode {
  const each = (line: (field: string, left: number) => string): string =>
    names.map((_, i) => line(`field${i}`, names.length - i - 1)).join('\n');
  // The loads come first because they tell V8 the hidden class, which makes the check of the prototype free.
  const loads = names.map((name, i) => `let field${i} = object[${quote(name)}];`).join('\n');
  // One literal gives the result the same hidden class as the user's own literal.
  const literal = `{ ${names.map((name, i) => `${property(name)}: field${i}`).join(', ')} }`;
  return generate<ShapeCode>(
    {},
    `return {
      write(object, tag, out, depth) {
        ${loads}
        if (Object.getPrototypeOf(object) !== Object.prototype) return false;
        let view = out.reserve(${1 + names.length * MAX_NUMBER_BYTES});
        let at = out.at;
        view.setUint8(at++, tag);
        ${each(writeField)}
        out.at = at;
        return true;
      },
      read(reader) {
        const view = reader.view;
        let at = reader.at;
        let tag;
        ${each(readField)}
        reader.at = at;
        return ${literal};
      },
      copy(object, copier, depth) {
        ${loads}
        if (Object.getPrototypeOf(object) !== Object.prototype) return undefined;
        let sizeBytes = ${1 + names.length * MAX_NUMBER_BYTES};
        ${each(copyField)}
        copier.sizeBytes += sizeBytes;
        return ${literal};
      },
    };`,
  );
}

function writeField(field: string, fieldsLeft: number): string {
  return `if (typeof ${field} !== 'number') {
    out.at = at;
    if (typeof ${field} === 'string') out.writeString(${field});
    else out.writeNested(${field}, depth);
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

function copyField(field: string): string {
  return `if (typeof ${field} === 'string') sizeBytes += ${field}.length;
  else if (typeof ${field} === 'object' && ${field} !== null) ${field} = copier.copyObject(${field}, depth);`;
}
