/** The bounds of a column in one row group. Readers skip row groups by them, so wrong ones would lose rows. */
import type { Cell } from '../cells.js';
import { type ColumnBuffer, LENGTH_BYTES } from './column-buffer.js';

export interface Statistics {
  readonly null_count: bigint;
  readonly nan_count?: bigint;
  readonly min_value?: NonNullable<Cell>;
  readonly max_value?: NonNullable<Cell>;
}

/** Whether the value at one offset is less than that at another. */
type IsLess = (view: DataView, a: number, b: number, sizeBytes: number) => boolean;

const IS_LESS: Readonly<Record<string, IsLess>> = {
  BOOLEAN: (view, a, b) => view.getUint8(a) < view.getUint8(b),
  INT32: (view, a, b) => view.getInt32(a, true) < view.getInt32(b, true),
  FIXED_LEN_BYTE_ARRAY: (view, a, b, sizeBytes) =>
    (view.getInt8(a) - view.getInt8(b) || compareBytes(view, a, b, sizeBytes)) < 0,
};

/** `starts` has the offset of each different value, and perhaps of equal ones. The library shortens long bounds. */
export function statisticsOf(column: ColumnBuffer, starts: Int32Array): Statistics {
  const { type, converted_type, type_length = 0 } = column.element;
  const { view } = column.values;
  const null_count = BigInt(column.nullCount);
  if (type === 'FLOAT' || type === 'DOUBLE') return { null_count, ...floatBounds(view, starts, type === 'FLOAT') };
  if (starts.length === 0) return { null_count };
  const isLess = IS_LESS[type!];
  const [least, most] =
    type === 'INT64'
      ? longBounds(view, starts)
      : isLess === undefined
        ? byteArrayBounds(view, starts)
        : boundsBy(starts, (a, b) => isLess(view, a, b, type_length));
  // The library takes a number for a decimal's value, and only a bigint for its unscaled one.
  const boundAt = (at: number) =>
    converted_type === 'DECIMAL' ? BigInt(column.cellAt(at) as number) : column.cellAt(at);
  return { null_count, min_value: boundAt(least), max_value: boundAt(most) };
}

/** The offsets of the least value and of the greatest. The usual types have loops of their own, which make no calls. */
type Bounds = [least: number, most: number];

function boundsBy(starts: Int32Array, isLess: (a: number, b: number) => boolean): Bounds {
  const bounds: Bounds = [starts[0]!, starts[0]!];
  for (let i = 1; i < starts.length; i++) {
    if (isLess(bounds[1], starts[i]!)) bounds[1] = starts[i]!;
    else if (isLess(starts[i]!, bounds[0])) bounds[0] = starts[i]!;
  }
  return bounds;
}

/** A double rounds a long, but never out of order, so only those that round to a bound are compared exactly. */
function longBounds(view: DataView, starts: Int32Array): Bounds {
  const bounds: Bounds = [starts[0]!, starts[0]!];
  let least = Infinity;
  let most = -Infinity;
  for (let i = 0; i < starts.length; i++) {
    const at = starts[i]!;
    const value = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
    if (value > most || (value === most && isLongLess(view, bounds[1], at))) {
      most = value;
      bounds[1] = at;
    }
    if (value < least || (value === least && isLongLess(view, at, bounds[0]))) {
      least = value;
      bounds[0] = at;
    }
  }
  return bounds;
}

function byteArrayBounds(view: DataView, starts: Int32Array): Bounds {
  const bounds: Bounds = [starts[0]!, starts[0]!];
  for (let i = 1; i < starts.length; i++) {
    if (isByteArrayLess(view, bounds[1], starts[i]!)) bounds[1] = starts[i]!;
    else if (isByteArrayLess(view, starts[i]!, bounds[0])) bounds[0] = starts[i]!;
  }
  return bounds;
}

/** The format asks for no NaN in bounds, and for both zeros to be within them if one is. */
function floatBounds(view: DataView, starts: Int32Array, isSingle: boolean): Omit<Statistics, 'null_count'> {
  let least = Infinity;
  let most = -Infinity;
  let nans = 0;
  for (let i = 0; i < starts.length; i++) {
    const value = isSingle ? view.getFloat32(starts[i]!, true) : view.getFloat64(starts[i]!, true);
    if (value < least) least = value;
    if (value > most) most = value;
    if (Number.isNaN(value)) nans++;
  }
  const bounds = nans < starts.length && { min_value: least === 0 ? -0 : least, max_value: most + 0 };
  return { ...bounds, nan_count: BigInt(nans) };
}

function isLongLess(view: DataView, a: number, b: number): boolean {
  const high = view.getInt32(a + 4, true);
  const otherHigh = view.getInt32(b + 4, true);
  return high === otherHigh ? view.getUint32(a, true) < view.getUint32(b, true) : high < otherHigh;
}

function isByteArrayLess(view: DataView, a: number, b: number): boolean {
  const length = view.getInt32(a, true);
  const otherLength = view.getInt32(b, true);
  const order = compareBytes(view, a + LENGTH_BYTES, b + LENGTH_BYTES, Math.min(length, otherLength));
  return (order || length - otherLength) < 0;
}

function compareBytes(view: DataView, a: number, b: number, sizeBytes: number): number {
  let i = 0;
  for (; i + 4 <= sizeBytes; i += 4) {
    const order = view.getUint32(a + i) - view.getUint32(b + i);
    if (order !== 0) return order;
  }
  for (; i < sizeBytes; i++) {
    const order = view.getUint8(a + i) - view.getUint8(b + i);
    if (order !== 0) return order;
  }
  return 0;
}
