/** Writes plain data in Avro's binary encoding. It takes the forms that `datum-reader.ts` gives. */
import { MillraceError, show } from '../../base/errors.js';
import { generate, quote } from '../../base/generate.js';
import { MAX_VARINT_BYTES, putBigVarint, putVarint } from '../varint.js';
import type { ByteBuffer } from '../write/byte-buffer.js';
import { defaultOf } from './defaults.js';
import { type AvroType, type TypeOfKind, typeName } from './schema.js';

/** Why a value does not fit. It is returned and not thrown, since a union tries its branches in turn. */
class Misfit {
  readonly path: (string | number)[] = [];

  /** `problem` continues "The field 'x' …". */
  constructor(readonly problem: () => string) {}

  within(name: string | number): Misfit {
    this.path.unshift(name);
    return this;
  }
}

type Write = (out: ByteBuffer, value: unknown) => Misfit | undefined;
/** Returns false, having added nothing, for a value of another type. */
type WriteScalar = (out: ByteBuffer, value: unknown) => boolean;

/** A window's row has this field only at times, and a schema need not. */
const OPTIONAL_FIELD = '_partial';

/** The result throws a `MillraceError` for a value that does not fit, and may have added a part of it. */
export function datumWriter(type: AvroType): (out: ByteBuffer, value: unknown) => void {
  const write = writerOf(type, new Map());
  return (out, value) => {
    const misfit = write(out, value);
    if (misfit === undefined) return;
    const subject = misfit.path.length === 0 ? 'The value' : `The field ${show(misfit.path.join('.'))}`;
    throw new MillraceError(`${subject} ${misfit.problem()}. Make the record fit the Avro schema, or change that.`);
  };
}

function misfitOf(type: AvroType, value: unknown): Misfit {
  return new Misfit(() => (value === undefined ? 'is missing' : `holds ${show(value)}, which is no ${typeName(type)}`));
}

function writerOf(type: AvroType, records: Map<AvroType, Write>): Write {
  const write = storedWriterOf(type, records);
  const { logical } = type;
  if (logical === undefined) return write;
  return (out, value) => {
    const stored = logical.write(value);
    return stored === undefined || write(out, stored) !== undefined ? misfitOf(type, value) : undefined;
  };
}

function storedWriterOf(type: AvroType, records: Map<AvroType, Write>): Write {
  if (type.kind === 'union') return unionWriter(type, records);
  if (type.kind === 'array' || type.kind === 'map') return collectionWriter(type, writerOf(type.element, records));
  if (type.kind === 'record') {
    if (!records.has(type)) {
      // A record that holds itself finds this while it is compiled.
      let write: Write;
      records.set(type, (out, value) => write(out, value));
      write = recordWriter(type, records);
      records.set(type, write);
    }
    return records.get(type)!;
  }
  const write =
    type.kind === 'enum' ? enumWriter(type) : type.kind === 'fixed' ? fixedWriter(type) : SCALARS[type.kind]!;
  return (out, value) => (write(out, value) ? undefined : misfitOf(type, value));
}

function addInt(out: ByteBuffer, value: number | bigint): true {
  const at = out.reserve(MAX_VARINT_BYTES);
  out.length = typeof value === 'number' ? putVarint(out.bytes, at, value) : putBigVarint(out.bytes, at, value);
  return true;
}

function integerWriter(bits: number): WriteScalar {
  const limit = 2 ** (bits - 1);
  return (out, value) =>
    (typeof value === 'bigint' || Number.isSafeInteger(value)) &&
    (value as number) >= -limit &&
    (value as number) < limit &&
    addInt(out, value as number | bigint);
}

const SCALARS: Readonly<Record<string, WriteScalar>> = {
  null: (_, value) => value === null || value === undefined,
  boolean(out, value) {
    if (typeof value === 'boolean') out.addByte(Number(value));
    return typeof value === 'boolean';
  },
  int: integerWriter(32),
  long: integerWriter(64),
  float(out, value) {
    if (typeof value !== 'number' || Number.isFinite(value) !== Number.isFinite(Math.fround(value))) return false;
    const at = out.reserve(4);
    out.length = out.bytes.writeFloatLE(value, at);
    return true;
  },
  double(out, value) {
    if (typeof value !== 'number') return false;
    const at = out.reserve(8);
    out.length = out.bytes.writeDoubleLE(value, at);
    return true;
  },
  string(out, value) {
    if (typeof value !== 'string' || !value.isWellFormed()) return false;
    addInt(out, Buffer.byteLength(value));
    out.addText(value);
    return true;
  },
  bytes(out, value) {
    if (!(value instanceof Uint8Array)) return false;
    addInt(out, value.length);
    out.addBytes(value);
    return true;
  },
};

function enumWriter({ symbols }: TypeOfKind<'enum'>): WriteScalar {
  const indexes = new Map<unknown, number>(symbols.map((symbol, index) => [symbol, index]));
  return (out, value) => indexes.has(value) && addInt(out, indexes.get(value)!);
}

function fixedWriter({ size }: TypeOfKind<'fixed'>): WriteScalar {
  return (out, value) => {
    const fits = value instanceof Uint8Array && value.length === size;
    if (fits) out.addBytes(value);
    return fits;
  };
}

/** A value goes in the first branch that takes it. A float would round a number, so it comes last. */
function unionWriter(type: TypeOfKind<'union'>, records: Map<AvroType, Write>): Write {
  const nullIndex = type.branches.findIndex(({ kind }) => kind === 'null');
  const branches = type.branches
    .map((branch, index) => ({ index, kind: branch.kind, write: writerOf(branch, records) }))
    .filter(({ kind }) => kind !== 'null')
    .sort((a, b) => Number(a.kind === 'float') - Number(b.kind === 'float'));
  return (out, value) => {
    if (value === null || value === undefined)
      return nullIndex < 0 ? misfitOf(type, value) : void addInt(out, nullIndex);
    const start = out.length;
    for (const { index, write } of branches) {
      addInt(out, index);
      const misfit = write(out, value);
      if (misfit === undefined || branches.length === 1) return misfit;
      out.length = start;
    }
    return misfitOf(type, value);
  };
}

function isObject(value: unknown): value is object {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function collectionWriter(type: TypeOfKind<'array' | 'map'>, writeElement: Write): Write {
  const isMap = type.kind === 'map';
  const entriesOf = (value: unknown): [unknown, unknown][] | undefined => {
    if (!isMap) return Array.isArray(value) || value instanceof Set ? [...[...value].entries()] : undefined;
    return value instanceof Map ? [...value] : isObject(value) ? Object.entries(value) : undefined;
  };
  return (out, value) => {
    const entries = entriesOf(value);
    if (entries === undefined) return misfitOf(type, value);
    if (entries.length > 0) addInt(out, entries.length);
    for (const [key, element] of entries) {
      if (isMap && !SCALARS.string!(out, key)) return new Misfit(() => `has the key ${show(key)}, which is no string`);
      const misfit = writeElement(out, element);
      if (misfit !== undefined) return misfit.within(key as string | number);
    }
    out.addByte(0);
    return undefined;
  };
}

/** A field that the schema lacks is a misfit, so that nothing is dropped in silence. */
function recordWriter(type: TypeOfKind<'record'>, records: Map<AvroType, Write>): Write {
  const { fields } = type;
  const names = fields.map(({ name }) => name);
  const known = new Set([...names, OPTIONAL_FIELD]);
  const checkFields = (record: unknown): Misfit | undefined => {
    if (!isObject(record)) return misfitOf(type, record);
    let index = 0;
    for (const name in record) {
      if (name === names[index++] || known.has(name) || record[name as keyof object] === undefined) continue;
      return new Misfit(() => `is not in the schema of ${type.name}`).within(name);
    }
    return undefined;
  };
  const steps = names.map((name, i) => {
    const field = `record[${quote(name)}]`;
    return `value = ${name in Object.prototype ? `Object.hasOwn(record, ${quote(name)}) ? ${field} : undefined` : field};
      misfit = write${i}(out, value === undefined ? defaultOf(fields[${i}]) : value);
      if (misfit !== undefined) return misfit.within(${quote(name)});`;
  });
  return generate(
    { writes: fields.map((field) => writerOf(field.type, records)), fields, defaultOf, checkFields },
    `${names.map((_, i) => `const write${i} = writes[${i}];`).join(' ')}
    return (out, record) => {
      let value, misfit = checkFields(record);
      if (misfit !== undefined) return misfit;
      ${steps.join('\n')}
    };`,
  );
}
