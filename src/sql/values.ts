/** Takes values from TypeScript into the forms of `types.ts`. */
import { MillraceError, show } from '../base/errors.js';
import { decimalText, isExact, rescaled, scaledOf } from '../data/decimal.js';
import { constant, type Expr } from './expressions/expr.js';
import { BIGINT, BOOLEAN, BYTES, DOUBLE, INT, NULL, type SqlType, STRING, TIMESTAMP, typeName } from './types.js';

type Convert = (value: unknown) => unknown;

const BITS = { TINYINT: 8, SMALLINT: 16, INT: 32 };

/** The one form of a BIGINT. */
export function narrowed(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Returns a function that throws for a value of another type. `subject` begins its message. Undefined becomes NULL. */
export function converterTo(type: SqlType, subject: string): Convert {
  const convert = attemptOf(type, subject);
  return (value) => {
    if (value === null || value === undefined) return null;
    const converted = convert(value);
    if (converted !== undefined) return converted;
    throw new MillraceError(
      `${subject} is ${show(value)}, which is no ${typeName(type)}. Declare the type that it has, and use CAST.`,
    );
  };
}

/** Its function gives undefined for a value that does not fit. */
function attemptOf(type: SqlType, subject: string): Convert {
  switch (type.kind) {
    case 'STRING':
      return (value) => (typeof value === 'string' ? value : undefined);
    case 'BOOLEAN':
      return (value) => (typeof value === 'boolean' ? value : undefined);
    case 'TINYINT':
    case 'SMALLINT':
    case 'INT': {
      const shift = 32 - BITS[type.kind];
      return (value) => (typeof value === 'number' && (value << shift) >> shift === value ? value + 0 : undefined);
    }
    case 'BIGINT':
      return (value) => {
        if (Number.isSafeInteger(value)) return (value as number) + 0;
        return typeof value === 'bigint' && BigInt.asIntN(64, value) === value ? narrowed(value) : undefined;
      };
    case 'FLOAT':
      return (value) => (typeof value === 'number' ? Math.fround(value) : undefined);
    case 'DOUBLE':
      return (value) => (typeof value === 'number' ? value : undefined);
    case 'DECIMAL': {
      const limit = 10n ** BigInt(type.precision);
      return (value) => {
        if (!Number.isFinite(value) && !isExact(value)) return undefined;
        const scaled = rescaled(scaledOf(value as string), type.scale);
        return scaled.units < limit && scaled.units > -limit ? decimalText(scaled) : undefined;
      };
    }
    case 'BYTES':
      return (value) => (value instanceof Uint8Array ? value : undefined);
    case 'ARRAY': {
      const element = converterTo(type.element, `An element of ${lowered(subject)}`);
      return (value) => (Array.isArray(value) ? value.map(element) : undefined);
    }
    case 'MAP': {
      const [key, item] = [
        converterTo(type.key, `A key of ${lowered(subject)}`),
        converterTo(type.value, `A value of ${lowered(subject)}`),
      ];
      return (value) => {
        if (typeof value !== 'object') return undefined;
        return new Map(
          [...(value instanceof Map ? value : Object.entries(value!))].map(([name, own]) => [key(name), item(own)]),
        );
      };
    }
    case 'ROW': {
      const fields = type.fields.map(
        ({ name, type }) => [name, converterTo(type, `The field ${name} of ${lowered(subject)}`)] as const,
      );
      return (value) =>
        typeof value === 'object'
          ? Object.fromEntries(
              fields.map(([name, convert]) => [name, convert((value as Record<string, unknown>)[name])]),
            )
          : undefined;
    }
    default:
      return (value) => {
        const time = value instanceof Date ? value.getTime() : value;
        return Number.isFinite(time) ? time : undefined;
      };
  }
}

const lowered = (subject: string): string => subject[0]!.toLowerCase() + subject.slice(1);

/** The constant for an interpolated value, or undefined if SQL has no type for it. */
export function constantOf(value: unknown): Expr | undefined {
  const type = typeOf(value);
  return type && constant(converterTo(type, 'An interpolated value')(value), type);
}

function typeOf(value: unknown): SqlType | undefined {
  if (value === null) return NULL;
  if (typeof value === 'number') return (value | 0) === value ? INT : Number.isSafeInteger(value) ? BIGINT : DOUBLE;
  if (typeof value === 'bigint') return BIGINT;
  if (typeof value === 'string') return STRING;
  if (typeof value === 'boolean') return BOOLEAN;
  return value instanceof Date ? TIMESTAMP : value instanceof Uint8Array ? BYTES : undefined;
}
