/**
 * Reads values in Avro's binary encoding as plain data, and resolves the writer's schema against the reader's. avsc,
 * which reads container files, gives instances of classes, wraps unions and cannot read every long.
 */
import { MillraceError, show } from '../../base/errors.js';
import { generate, property } from '../../base/generate.js';
import type { Chunk } from '../chunk.js';
import { BadJson, type LongNumbers } from '../json/text.js';
import { MAX_JSON_VALUES } from '../text/limits.js';
import { VarintReader } from '../varint.js';
import { defaultOf } from './defaults.js';
import { logicalReader } from './logical-types.js';
import { type AvroType, type Field, type TypeOfKind, typeName } from './schema.js';

class Input extends VarintReader {
  /** Items may take no bytes, so a damaged count could otherwise fill the heap. */
  itemsLeft: number;

  constructor(
    readonly chunk: Chunk,
    start: number,
    end: number,
  ) {
    super(chunk.bytes, start, end);
    this.itemsLeft = Math.max(end - start, MAX_JSON_VALUES);
  }
}

type Read = (input: Input) => unknown;
type RecordType = TypeOfKind<'record'>;

const PROMOTIONS: Readonly<Record<string, readonly string[] | undefined>> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
};

/** For values that are only passed over, or that a logical type is given. */
const EXACT: LongNumbers = { kept: 'integers', read: BigInt };

/** The result throws if the bytes are damaged, or hold a value that the reader's schema has no place for. */
export function datumReader(
  writer: AvroType,
  reader: AvroType,
  longNumbers: LongNumbers,
): (chunk: Chunk, start: number, end: number) => unknown {
  const read = new Compiler(longNumbers).compile(writer, reader, 'The value');
  return (chunk, start, end) => {
    const input = new Input(chunk, start, end);
    const value = read(input);
    if (input.at === end) return value;
    throw new RangeError(`${end - input.at} bytes follow its end`);
  };
}

class Compiler {
  private readonly records = new Map<RecordType, Map<RecordType, Read>>();
  private exact: Compiler | undefined;

  constructor(private readonly longNumbers: LongNumbers) {
    this.exact = longNumbers === EXACT ? this : undefined;
  }

  /** `place` starts a sentence. A mismatch throws only once a value meets it, since a union's branch may never come. */
  compile(writer: AvroType, reader: AvroType, place: string): Read {
    if (writer.kind === 'union') {
      const branches = writer.branches.map((branch) => this.compile(branch, reader, place));
      return (input) => (branches[input.int()] ?? noSuchBranch)(input);
    }
    const candidates = reader.kind === 'union' ? reader.branches : [reader];
    const chosen =
      candidates.find((each) => each === writer) ??
      candidates.find((each) => each.kind === writer.kind && isSameName(writer, each)) ??
      candidates.find((each) => PROMOTIONS[writer.kind]?.includes(each.kind)) ??
      // As in Java, names only choose between the branches of a union.
      onlyOne(candidates.filter(({ kind }) => kind === writer.kind));
    const isFit =
      chosen !== undefined &&
      (chosen.kind !== 'fixed' || chosen.size === (writer as typeof chosen).size) &&
      (!writer.logical || !chosen.logical || writer.logical.measures === chosen.logical.measures);
    if (!isFit) {
      return mismatch(`${place} was written as ${typeName(writer)}, and is to be read as ${typeName(reader)}.`);
    }
    if (chosen.logical === undefined) return this.stored(writer, chosen, place);
    const read = this.exactly().stored(writer, chosen, place);
    const convert = logicalReader(writer.logical ?? chosen.logical, chosen.logical);
    return (input) => convert(read(input) as never);
  }

  private exactly(): Compiler {
    this.exact ??= new Compiler(EXACT);
    return this.exact;
  }

  private stored(writer: AvroType, reader: AvroType, place: string): Read {
    switch (writer.kind) {
      case 'null':
        return () => null;
      case 'boolean':
        return (input) => input.bytes[input.skip(1)] !== 0;
      case 'int':
        return readInt;
      case 'long':
        return reader.kind === 'long' ? this.long(place) : (input) => input.int();
      case 'float':
        return (input) => input.bytes.readFloatLE(input.skip(4));
      case 'double':
        return (input) => input.bytes.readDoubleLE(input.skip(8));
      case 'string':
      case 'bytes':
        return reader.kind === 'string' ? readString : (input) => input.chunk.copy(input.skip(input.int()), input.at);
      case 'fixed':
        return (input) => input.chunk.copy(input.skip(writer.size), input.at);
      case 'enum':
        return enumReader(writer, reader as typeof writer, place);
      case 'array':
        return arrayReader(this.compile(writer.element, (reader as typeof writer).element, place));
      case 'map': {
        const readValue = this.compile(writer.element, (reader as typeof writer).element, place);
        const readEntries = arrayReader((input) => [readString(input), readValue(input)]);
        return (input) => Object.fromEntries(readEntries(input) as [string, unknown][]);
      }
      case 'record':
        return this.record(writer, reader as RecordType);
      case 'union':
        return this.compile(writer, reader, place);
    }
  }

  private long(place: string): Read {
    const { longNumbers } = this;
    return (input) => {
      const start = input.at;
      const value = input.int();
      if (Number.isSafeInteger(value)) return value;
      const digits = String(input.exactFrom(start));
      const kept = longNumbers.read(digits);
      if (kept !== undefined) return kept;
      throw new BadJson(
        `${place} holds ${digits}, which is beyond what a number holds exactly (2^53 - 1). ` +
          "Set the option largeIntegers: 'string' or 'bigint' to keep its digits, or 'number' to round it.",
      );
    };
  }

  private record(writer: RecordType, reader: RecordType): Read {
    const known = this.records.get(writer) ?? new Map<RecordType, Read>();
    this.records.set(writer, known);
    if (!known.has(reader)) {
      // A record that holds itself finds this while it is compiled.
      let read: Read;
      known.set(reader, (input) => read(input));
      read = this.fields(writer, reader);
      known.set(reader, read);
    }
    return known.get(reader)!;
  }

  private fields(writer: RecordType, reader: RecordType): Read {
    const indexOf = ({ name, aliases }: Field): number | undefined =>
      [name, ...aliases].map((each) => writer.fields.findIndex((it) => it.name === each)).find((index) => index >= 0);
    const sources = reader.fields.map(indexOf);
    const missing = reader.fields.find((field, i) => sources[i] === undefined && field.default === undefined);
    if (missing !== undefined) return mismatch(`It has no field ${show(missing.name)}, and that has no default.`);
    const reads = writer.fields.map(({ name, type }, index) => {
      const target = reader.fields[sources.indexOf(index)];
      return (target ? this : this.exactly()).compile(type, target?.type ?? type, `The field ${show(name)}`);
    });
    const values = reader.fields.map(
      ({ name }, i) => `${property(name)}: ${sources[i] === undefined ? `defaultOf(fields[${i}])` : `v${sources[i]}`}`,
    );
    return generate(
      { reads, defaultOf, fields: reader.fields },
      `${reads.map((_, i) => `const read${i} = reads[${i}];`).join(' ')}
      return (input) => {
        ${reads.map((_, i) => `const v${i} = read${i}(input);`).join(' ')}
        return { ${values.join(', ')} };
      };`,
    );
  }
}

function isSameName(writer: AvroType, reader: AvroType): boolean {
  if (!('name' in writer && 'name' in reader)) return true;
  const lastPart = (name: string): string => name.slice(name.lastIndexOf('.') + 1);
  return [reader.name, ...reader.aliases].some((name) => lastPart(name) === lastPart(writer.name));
}

function onlyOne<T>(list: readonly T[]): T | undefined {
  return list.length === 1 ? list[0] : undefined;
}

function mismatch(problem: string): Read {
  return () => {
    throw new MillraceError(`${problem} Make the schema that it is read with compatible with that of its writer.`);
  };
}

const noSuchBranch: Read = () => {
  throw new RangeError('it has a union or an enum with an index that its schema lacks');
};

function readInt(input: Input): number {
  const value = input.int();
  if ((value | 0) === value) return value | 0;
  throw new RangeError('an int has more than 32 bits');
}

function readString(input: Input): string {
  const text = input.chunk.string(input.skip(input.int()), input.at);
  if (text !== undefined) return text;
  throw new RangeError('a string is not UTF-8');
}

function enumReader(writer: TypeOfKind<'enum'>, reader: TypeOfKind<'enum'>, place: string): Read {
  const known = new Set(reader.symbols);
  const symbols = writer.symbols.map((symbol) => (known.has(symbol) ? symbol : reader.default));
  return (input) => {
    const index = input.int();
    if (symbols[index] !== undefined) return symbols[index];
    const symbol = writer.symbols[index] ?? noSuchBranch(input);
    return mismatch(`${place} holds ${show(symbol)}, which is no symbol of ${reader.name}.`)(input);
  };
}

function arrayReader(readItem: Read): Read {
  return (input) => {
    const items: unknown[] = [];
    for (let count = input.int(); count !== 0; count = input.int()) {
      if (count < 0) input.int(); // the size in bytes
      input.itemsLeft -= Math.abs(count);
      if (input.itemsLeft < 0) throw new RangeError('it has more items than bytes');
      for (let left = Math.abs(count); left > 0; left--) items.push(readItem(input));
    }
    return items;
  };
}
