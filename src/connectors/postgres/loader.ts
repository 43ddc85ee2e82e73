/** Appends one transaction's rows by `COPY`. Each slice is encoded while the server works on the one before. */
import { ByteBuffer } from '../../formats/write/byte-buffer.js';
import { type Loader, quoted, type Table } from '../sql/database.js';
import type { StoredSlice } from '../sql/stored/prepared.js';
import { type Connection, literal } from './connection.js';
import { addCopyBinary, addCopyText, presentIn } from './copy.js';

/**
 * The server takes a binary field for a value of its column's type, whatever it was meant as. So the types are read
 * under the lock that `COPY` would take anyway, and no `ALTER TABLE` can come between.
 */
async function lockedTypesOf(connection: Connection, { name, mayLock }: Table): Promise<Map<string, string>> {
  if (!mayLock) return new Map();
  const found = await connection.cells(
    `LOCK TABLE ONLY ${name} IN ROW EXCLUSIVE MODE;
     SELECT attname, CASE typtype WHEN 'e' THEN 'anyenum' ELSE typname END
     FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
     WHERE attrelid = ${literal(name)}::regclass AND (typtype = 'e' OR typnamespace = 'pg_catalog'::regnamespace)`,
  );
  return new Map(found as [string, string][]);
}

export function copyLoader(connection: Connection, table: Table): Loader {
  const writable = new Set(table.columns.flatMap(({ name, isGenerated }) => (isGenerated ? [] : [name])));
  let types: Map<string, string> | undefined;
  // The socket may still be reading from the spare one.
  let [out, spare] = [new ByteBuffer(), new ByteBuffer()];
  let taken: Promise<void> | undefined;

  function encode({ columns, packed }: StoredSlice): string | undefined {
    const present = presentIn(packed);
    const names = columns.filter((_, i) => present[i]);
    if (!names.every((name) => writable.has(name))) return undefined;
    const statement = `COPY ${table.name} (${names.map(quoted)}) FROM STDIN`;
    const columnTypes = columns.map((name, i) => (present[i] ? (types!.get(name) ?? 'unknown') : undefined));
    out.length = 0;
    if (addCopyBinary(out, packed, columnTypes)) return `${statement} (FORMAT binary)`;
    out.length = 0;
    return addCopyText(out, packed, present) ? statement : undefined;
  }

  return {
    async load(slice) {
      types ??= await lockedTypesOf(connection, table);
      const statement = encode(slice);
      await taken;
      if (statement === undefined) return false;
      ({ taken } = await connection.copyIn(statement, out.written));
      [out, spare] = [spare, out];
      return true;
    },
    finish: async () => taken,
  };
}
