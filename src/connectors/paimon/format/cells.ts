/** Rows of cells, and Paimon's order of them. */
import { isDeepStrictEqual } from 'node:util';
import type { Cell, Integer } from '../../../formats/parquet/cells.js';
import type { ColumnType } from '../../../formats/parquet/nesting.js';

/** A table's cells in column order, then the row's kind, then its sequence number. */
export type Tuple = Cell[];

export const ROW_KINDS = ['+I', '-U', '+U', '-D'] as const;
export const INSERT = 0;
export const UPDATE_BEFORE = 1;
export const UPDATE_AFTER = 2;
export const DELETE = 3;

export function kindOf(tuple: Tuple): number {
  return tuple[tuple.length - 2] as number;
}

export function sequenceOf(tuple: Tuple): number {
  return tuple[tuple.length - 1] as number;
}

export function isRetraction(tuple: Tuple): boolean {
  return (kindOf(tuple) & 1) === 1;
}

export function withKind(tuple: Tuple, kind: number): Tuple {
  return tuple.with(-2, kind);
}

/** Adds the records that tell of a key's change of row. Undefined and a retraction both stand for no row. */
export function pushChange(changes: Tuple[], from: Tuple | undefined, to: Tuple | undefined, skipsSame: boolean): void {
  const [before, after] = [from, to].map((row) => (row && !isRetraction(row) ? row : undefined));
  if (skipsSame && isDeepStrictEqual(before?.slice(0, -2), after?.slice(0, -2))) return;
  if (before !== undefined) changes.push(withKind(before, after === undefined ? DELETE : UPDATE_BEFORE));
  if (after !== undefined) changes.push(withKind(after, before === undefined ? INSERT : UPDATE_AFTER));
}

/** Estimates the bytes that the tuple takes on the heap. */
export function weighTuple(tuple: Tuple): number {
  return 16 + weighCells(tuple, tuple.length - 2);
}

function weighCells(cells: readonly Cell[], count: number): number {
  let sizeBytes = 56 + 8 * count;
  for (let i = 0; i < count; i++) {
    const cell = cells[i]!;
    if (typeof cell === 'string') sizeBytes += 24 + cell.length;
    else if (typeof cell !== 'object' || cell === null) sizeBytes += 16;
    else sizeBytes += cell instanceof Uint8Array ? 200 + cell.length : weighCells(cell, cell.length);
  }
  return sizeBytes;
}

export type Comparison<T> = (a: T, b: T) => number;

/** Paimon's order, for cells that are neither null nor nested. */
export function comparisonOf({ kind }: ColumnType): Comparison<Cell> {
  if (kind === 'string') return compareText as Comparison<Cell>;
  if (kind === 'bytes') return Buffer.compare as Comparison<Cell>;
  return (kind === 'float' || kind === 'double' ? compareFloats : compareNumbers) as Comparison<Cell>;
}

function compareNumbers(a: Integer, b: Integer): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

function compareFloats(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** The order of the UTF-8 bytes, in which surrogates come after every other unit. */
function compareText(a: string, b: string): number {
  if (a === b) return 0;
  const length = Math.min(a.length, b.length);
  for (let i = 0; i < length; i++) {
    const x = a.charCodeAt(i);
    const y = b.charCodeAt(i);
    if (x !== y)
      return x < 0xd800 || y < 0xd800 ? x - y : (x < 0xe000 ? x + 0x2800 : x) - (y < 0xe000 ? y + 0x2800 : y);
  }
  return a.length - b.length;
}

/** Encodes the value as big-endian two's complement. */
export function signedBytesOf(value: Integer): Buffer {
  const big = BigInt(value);
  const sizeBytes = ((big < 0n ? ~big : big).toString(2).length >> 3) + 1;
  const hex = BigInt.asUintN(sizeBytes * 8, big).toString(16);
  return Buffer.from(hex.padStart(sizeBytes * 2, '0'), 'hex');
}
