/** What a file's schema says that a column holds. */

import type { SchemaTree } from 'hyparquet';
import { isGarbled } from '../../text/encoding.js';
import { fromSignedBytes, type Integer, integerOf } from '../cells.js';

/** `read` takes what a page holds, and is undefined for text that is no UTF-8. An integer is a decimal of scale 0. */
export type Stored =
  | { readonly kind: 'boolean' | 'float' | 'double' | 'date' | 'null' }
  | {
      readonly kind: 'binary';
      readonly isText: boolean;
      readonly isUuid?: true;
      read(stored: never): string | undefined;
    }
  | {
      readonly kind: 'number';
      readonly precision?: number;
      readonly scale: number;
      readonly isUnsigned?: boolean | undefined;
      read(stored: never): Integer;
    }
  | {
      readonly kind: 'timestamp';
      readonly precision: 3 | 6 | 9;
      readonly isZoned: boolean;
      read?(stored: never): bigint;
    }
  | { readonly kind: 'unsupported'; readonly what: string };

const PRECISIONS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const TEXTS = ['STRING', 'UTF8', 'ENUM', 'JSON'];
const unsignedOf = (stored: bigint): Integer => integerOf(BigInt.asUintN(64, stored));

export function storedOf({ element, children }: SchemaTree): Stored {
  const { type, logical_type: logical, converted_type: converted } = element;
  const annotation: string | undefined = logical?.type ?? converted;
  if (children.length > 0 || element.repetition_type === 'REPEATED') {
    return { kind: 'unsupported', what: 'a list, a map or a struct' };
  }
  if (annotation === 'NULL') return { kind: 'null' };
  if (annotation === 'DATE') return { kind: 'date' };
  if (type === 'INT96') return { kind: 'timestamp', precision: 9, isZoned: true, read: nanosOfInt96 };
  if (logical?.type === 'TIMESTAMP') {
    return { kind: 'timestamp', precision: PRECISIONS[logical.unit], isZoned: logical.isAdjustedToUTC };
  }
  if (converted === 'TIMESTAMP_MILLIS' || converted === 'TIMESTAMP_MICROS') {
    return { kind: 'timestamp', precision: converted === 'TIMESTAMP_MILLIS' ? 3 : 6, isZoned: true };
  }
  if (annotation === 'DECIMAL') {
    const { precision, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
    const read = type === 'INT32' ? Number : type === 'INT64' ? integerOf : fromSignedBytes;
    return { kind: 'number', precision: precision ?? 38, scale, read };
  }
  if (annotation === 'UUID') return { kind: 'binary', isText: true, isUuid: true, read: uuidOf };
  if (annotation !== undefined && !TEXTS.includes(annotation) && !/^U?INT(?:EGER|_\d+)$/.test(annotation)) {
    return { kind: 'unsupported', what: `of the type ${annotation}` };
  }
  const isUnsigned = logical?.type === 'INTEGER' ? !logical.isSigned : converted?.startsWith('UINT');
  switch (type) {
    case 'INT32':
      return { kind: 'number', scale: 0, isUnsigned, read: isUnsigned ? (stored: number) => stored >>> 0 : Number };
    case 'INT64':
      return { kind: 'number', scale: 0, isUnsigned, read: isUnsigned ? unsignedOf : integerOf };
    case 'BOOLEAN':
    case 'FLOAT':
    case 'DOUBLE':
      return { kind: type.toLowerCase() as 'boolean' | 'float' | 'double' };
    default:
      return { kind: 'binary', isText: annotation !== undefined, read: textOf };
  }
}

/** The declared type that suits it best. */
export function usualTypeOf(stored: Stored): string {
  switch (stored.kind) {
    case 'binary':
      return stored.isText ? 'string' : 'bytes';
    case 'number':
      return stored.precision === undefined ? 'int' : `decimal(${stored.precision},${stored.scale})`;
    case 'timestamp':
      return 'time';
    case 'float':
    case 'double':
      return 'float';
    default:
      return stored.kind;
  }
}

const JULIAN_DAY_OF_1970 = 2_440_588;
const DAY_NANOS = 86_400_000_000_000n;

/** Both parts have a sign. Spark makes them negative for a time before 4713 BC, and for one that overflows its count. */
function nanosOfInt96(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return BigInt(view.getInt32(8, true) - JULIAN_DAY_OF_1970) * DAY_NANOS + view.getBigInt64(0, true);
}

export const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function textOf(bytes: Uint8Array): string | undefined {
  const text = utf8.decode(bytes);
  return isGarbled(text, bytes) ? undefined : text;
}

function uuidOf(bytes: Uint8Array): string {
  return Buffer.from(bytes)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
