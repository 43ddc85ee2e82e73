import { type MillraceError, placed, show } from '../../base/errors.js';
import { encodeNestedValue } from '../stored/value.js';
import { ARRAY, FALSE, NEW_SHAPE, NULL, TRUE, UNDEFINED } from './batch-format.js';
import { BatchOutput } from './batch-output.js';
import { checkValue } from './check.js';
import { isDense, kindOf } from './kind.js';
import { MAX_DEPTH } from './refusal.js';
import type { ValueWriter } from './shape-code.js';
import { type Shape, ShapeTable } from './shape-table.js';

/** All channels share one buffer, since a thread may have hundreds and encodes for one at a time. */
const out = new BatchOutput();

/**
 * The sending end of one channel. Every batch that `encode` returns must reach the channel's one `RecordDecoder`, in
 * order, because a shape is described only in the first batch that uses it.
 *
 * Properties named by symbols are refused in the first object of a shape, and not looked for in later ones: that
 * would cost more than all the rest.
 */
export class RecordEncoder {
  private readonly writer = new ChannelWriter();

  /**
   * Encodes the first `count` records. The result is valid until the next `encode` of any encoder on this thread.
   * After a refusal the channel is as if the call had not been made.
   */
  encode(records: readonly unknown[], count: number): Uint8Array {
    const { writer } = this;
    const announced = writer.shapes.size;
    let index = 0;
    out.begin();
    try {
      for (; index < count; index++) writer.write(records[index], 0);
    } catch (error) {
      writer.shapes.truncate(announced);
      throw refusalOf(records[index], error);
    }
    return out.finish();
  }
}

/** The error from a field has a path that starts at the field, so the whole record is walked for a better one. */
function refusalOf(record: unknown, error: unknown): MillraceError {
  const place = { record: show(record) };
  try {
    checkValue(record, 0);
  } catch (refusal) {
    return placed(refusal, place);
  }
  return placed(error, place);
}

class ChannelWriter implements ValueWriter {
  readonly shapes = new ShapeTable();

  /** Writes a value that lies inside `depth` objects. */
  write(value: unknown, depth: number): void {
    if (typeof value === 'object') {
      if (value === null) out.writeTag(NULL);
      else if (!this.writeObject(value, depth + 1)) out.writeEncoded(encodeNestedValue(value, depth));
    } else if (typeof value === 'number') out.writeNumber(value);
    else if (typeof value === 'string') out.writeString(value);
    else if (typeof value === 'boolean') out.writeTag(value ? TRUE : FALSE);
    else if (value === undefined) out.writeTag(UNDEFINED);
    else out.writeEncoded(encodeNestedValue(value, depth));
  }

  /** Writes nothing and returns false for an object that `encodeValue` must encode or refuse. */
  private writeObject(value: object, depth: number): boolean {
    // Looking for a typed array's shape would list all of its indexes.
    if (depth > MAX_DEPTH || ArrayBuffer.isView(value)) return false;
    if (Array.isArray(value)) {
      if (kindOf(value) !== 'array' || !isDense(value)) return false;
      this.writeElements(value, depth);
      return true;
    }
    const shape = this.shapes.find(value) ?? this.announce(value);
    return shape?.write(value, shape.tag, out, this, depth) ?? false;
  }

  private writeElements(array: readonly unknown[], depth: number): void {
    const count = array.length;
    out.writeSized(ARRAY, count);
    for (let index = 0; index < count; index++) this.write(array[index], depth);
  }

  private announce(value: object): Shape | undefined {
    const shape = this.shapes.learn(value);
    if (shape !== undefined) {
      out.writeTag(NEW_SHAPE);
      this.writeElements(shape.names, 0);
    }
    return shape;
  }
}
