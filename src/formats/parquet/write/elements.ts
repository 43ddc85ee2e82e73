/** How columns are declared in a Parquet file. */
import type { SchemaElement } from 'hyparquet-writer';
import type { DataType } from '../cells.js';

export function elementOf({
  name,
  type,
  isNullable,
}: {
  name: string;
  type: DataType;
  isNullable: boolean;
}): SchemaElement {
  return { name, repetition_type: isNullable ? 'OPTIONAL' : 'REQUIRED', ...storageOf(type) };
}

function storageOf(type: DataType): Omit<SchemaElement, 'name'> {
  switch (type.kind) {
    case 'string':
      return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
    case 'bytes':
      return { type: 'BYTE_ARRAY' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'integer':
      return type.bits < 32
        ? { type: 'INT32', converted_type: `INT_${type.bits as 8}` }
        : { type: `INT${type.bits as 32}` };
    case 'timestamp': {
      const unit = type.precision <= 3 ? 'MILLIS' : type.precision <= 6 ? 'MICROS' : 'NANOS';
      const logical_type = { type: 'TIMESTAMP', isAdjustedToUTC: type.isZoned, unit } as const;
      return { type: 'INT64', logical_type, ...(unit !== 'NANOS' && { converted_type: `TIMESTAMP_${unit}` }) };
    }
    case 'decimal': {
      const { precision, scale } = type;
      const annotation = { converted_type: 'DECIMAL', precision, scale } as const;
      if (precision <= 18) return { type: precision <= 9 ? 'INT32' : 'INT64', ...annotation };
      const type_length = Math.ceil((precision * Math.log2(10) + 1) / 8);
      return { type: 'FIXED_LEN_BYTE_ARRAY', type_length, ...annotation };
    }
    default:
      return { type: type.kind.toUpperCase() as 'BOOLEAN' | 'FLOAT' | 'DOUBLE' };
  }
}
