import { FileContent } from '../../../connectors/files/file-content.js';
import { footerOf, rangesOf } from '../../../formats/parquet/read/footer.js';
import { type Stored, storedOf } from '../../../formats/parquet/read/stored-types.js';
import { BIGINT, BYTES, type Column, decimal, type SqlType, STRING } from '../../types.js';

/** Columns that cannot be read, such as lists, are left out. */
export function inferParquet(path: string): Promise<Column[]> {
  return FileContent.of(path, new AbortController().signal, ({ fd, sizeBytes }) =>
    footerOf(rangesOf(fd), sizeBytes).fields.flatMap((column) => {
      const type = typeOf(storedOf(column));
      return type === undefined ? [] : [{ name: column.element.name, type }];
    }),
  );
}

function typeOf(stored: Stored): SqlType | undefined {
  switch (stored.kind) {
    case 'unsupported':
      return undefined;
    case 'null':
      return STRING;
    case 'binary':
      return stored.isText ? STRING : BYTES;
    case 'number':
      return stored.precision === undefined ? BIGINT : decimal(stored.precision, stored.scale);
    case 'timestamp':
      return { kind: stored.isZoned ? 'TIMESTAMP_LTZ' : 'TIMESTAMP', precision: 3 };
    default:
      return { kind: stored.kind.toUpperCase() as 'DATE' };
  }
}
