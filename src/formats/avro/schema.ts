/** Parses an Avro schema into the types that `datum-reader.ts` and `datum-writer.ts` compile. */
import { MillraceError, show } from '../../base/errors.js';
import { type LogicalType, logicalTypeOf } from './logical-types.js';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'] as const;

interface Named {
  /** With its namespace. */
  readonly name: string;
  readonly aliases: readonly string[];
}

export interface Field extends Named {
  readonly type: AvroType;
  /** As the schema's JSON has it. Undefined if there is none. */
  readonly default: unknown;
}

export type AvroType = { readonly logical?: LogicalType | undefined } & (
  | { readonly kind: (typeof PRIMITIVES)[number] }
  | { readonly kind: 'array' | 'map'; readonly element: AvroType }
  | { readonly kind: 'union'; readonly branches: readonly AvroType[] }
  | ({ readonly kind: 'record'; readonly fields: Field[] } & Named)
  | ({ readonly kind: 'enum'; readonly symbols: readonly string[]; readonly default: string | undefined } & Named)
  | ({ readonly kind: 'fixed'; readonly size: number } & Named)
);

export type TypeOfKind<Kind> = AvroType & { readonly kind: Kind };

type Json = Readonly<Record<string, unknown>>;

/** `referenced` are schemas whose named types it may use, each after those that it uses itself. */
export function parseAvroSchema(schema: unknown, referenced: readonly unknown[] = []): AvroType {
  const parser = new Parser();
  for (const each of referenced) parser.parse(each, '');
  return parser.parse(schema, '');
}

export function typeName(type: AvroType): string {
  if (type.kind === 'union') return type.branches.map(typeName).join(' or ');
  return type.logical?.name ?? ('name' in type ? type.name : type.kind);
}

class Parser {
  private readonly named = new Map<string, AvroType>();

  parse(schema: unknown, namespace: string): AvroType {
    if (Array.isArray(schema)) return { kind: 'union', branches: schema.map((each) => this.parse(each, namespace)) };
    if (typeof schema === 'string') return this.find(schema, namespace);
    const json = objectOf(schema);
    const { type } = json;
    if (type === 'array') return { kind: type, element: this.parse(json.items, namespace) };
    if (type === 'map') return { kind: type, element: this.parse(json.values, namespace) };
    if (type === 'record' || type === 'error' || type === 'enum' || type === 'fixed')
      return this.define(json, namespace);
    const plain = this.parse(type, namespace);
    return isPrimitive(type) ? { ...plain, logical: logicalTypeOf(json) } : plain;
  }

  private find(name: string, namespace: string): AvroType {
    if (isPrimitive(name)) return { kind: name };
    const found = this.named.get(fullName(name, namespace)) ?? this.named.get(name);
    return found ?? invalid(`it uses the type ${show(name)}, which neither it nor its references define`);
  }

  private define(json: Json, outer: string): AvroType {
    const name = fullName(textOf(json.name), json.namespace == null ? outer : textOf(json.namespace));
    const namespace = name.slice(0, Math.max(name.lastIndexOf('.'), 0));
    const common = { name, aliases: listOf(json.aliases ?? []).map(textOf), logical: logicalTypeOf(json) };
    const fields: Field[] = [];
    let type: AvroType = { ...common, kind: 'record', fields };
    if (json.type === 'enum') {
      const fallback = json.default == null ? undefined : textOf(json.default);
      type = { ...common, kind: 'enum', symbols: listOf(json.symbols).map(textOf), default: fallback };
    } else if (json.type === 'fixed') {
      if (!Number.isSafeInteger(json.size) || (json.size as number) < 0) invalid(`${name} has no size`);
      type = { ...common, kind: 'fixed', size: json.size as number };
    }
    // A record may hold itself, so it is known before its fields are.
    this.named.set(name, type);
    for (const field of type.kind === 'record' ? listOf(json.fields).map(objectOf) : []) {
      const aliases = listOf(field.aliases ?? []).map(textOf);
      fields.push({
        name: textOf(field.name),
        aliases,
        type: this.parse(field.type, namespace),
        default: field.default,
      });
    }
    return type;
  }
}

function isPrimitive(name: unknown): name is (typeof PRIMITIVES)[number] {
  return (PRIMITIVES as readonly unknown[]).includes(name);
}

function fullName(name: string, namespace: string): string {
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}

function objectOf(json: unknown): Json {
  return typeof json === 'object' && json !== null
    ? (json as Json)
    : invalid(`it has ${show(json)} in place of a type`);
}

function listOf(json: unknown): unknown[] {
  return Array.isArray(json) ? json : invalid(`it has ${show(json)} in place of a list`);
}

function textOf(json: unknown): string {
  return typeof json === 'string' ? json : invalid(`it has ${show(json)} in place of a name`);
}

function invalid(problem: string): never {
  throw new MillraceError(`The Avro schema is not valid: ${problem}. Mend the schema.`);
}
