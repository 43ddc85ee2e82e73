/** Reads a data or changelog file as tuples of the current schema, whichever it was written with. */

import type { SchemaTree } from 'hyparquet';
import { MillraceError, show } from '../../../base/errors.js';
import { generate } from '../../../base/generate.js';
import { type Cell, fromSignedBytes, integerOf, ticksPerMs } from '../../../formats/parquet/cells.js';
import { type ColumnType, isNested, type Member } from '../../../formats/parquet/nesting.js';
import { type Decode, type Decoder, integersUpTo } from '../../../formats/parquet/read/decoders.js';
import { type Fetch, FetchedFile } from '../../../formats/parquet/read/fetched-file.js';
import type { Footer } from '../../../formats/parquet/read/footer.js';
import { NestedColumn } from '../../../formats/parquet/read/nested.js';
import { type Origin, Scan } from '../../../formats/parquet/read/scan.js';
import { storedOf, utf8 } from '../../../formats/parquet/read/stored-types.js';
import type { Values } from '../../../formats/parquet/read/values.js';
import { loadZstd } from '../../../formats/parquet/zstd.js';
import type { TableFolder } from '../folder.js';
import { INSERT, type Tuple } from './cells.js';
import type { Column, Schema } from './schema.js';

/** A file up to this size is fetched in one request. */
const WHOLE_BYTES = 1024 * 1024;
/** Tuples take several times the room of decoded columns, so they are made as they are needed. */
const BATCH_ROWS = 1024;

export interface FileToRead {
  readonly path: string;
  readonly sizeBytes: number;
  /** The columns of the schema that the file was written with. */
  readonly columns: readonly Column[];
}

export interface Batch {
  readonly tuples: Tuple[];
  /** The library that wrote the file, as its footer names it. */
  readonly createdBy: string | undefined;
}

export async function* readTuples(
  folder: TableFolder,
  { path, sizeBytes, columns: stored }: FileToRead,
  { columns, isAppendOnly }: Schema,
): AsyncGenerator<Batch> {
  const file = new FetchedFile(await fetcherOf(folder, path, sizeBytes), sizeBytes);
  await loadZstd();
  try {
    const footer = await file.footer();
    const nested: { place: number; column: NestedColumn }[] = [];
    const scan = new Scan(footer, [
      ...columns.map((column): Origin => {
        const former = stored.find(({ id }) => id === column.id);
        if (former === undefined) return { value: null };
        checkWidened(former, column, folder.location);
        if (!isNested(column.type)) return originOf(footer, former.name, column.type, former.type);
        const field = fieldOf(footer, former.name);
        nested.push({ place: column.place, column: new NestedColumn(footer, field, [former, column], leafDecoderOf) });
        return { value: null };
      }),
      isAppendOnly ? { value: INSERT } : originOf(footer, '_VALUE_KIND', { kind: 'integer', bits: 8 }),
      isAppendOnly ? { value: 0 } : originOf(footer, '_SEQUENCE_NUMBER', { kind: 'integer', bits: 64 }),
    ]);
    const tuplesOf = tupleMaker(columns);
    for (let row = 0; row < footer.rows; ) {
      const tuples = tuplesOf(await file.next(scan, row, BATCH_ROWS));
      for (const { place, column } of nested)
        for (const [i, cell] of (await column.next(file, tuples.length)).entries()) tuples[i]![place] = cell;
      row += tuples.length;
      yield { tuples, createdBy: footer.metadata.created_by };
    }
  } catch (error) {
    throw error instanceof MillraceError ? error : folder.damaged(path, (error as Error).message);
  }
}

type TupleMaker = (slice: readonly Values[]) => Tuple[];

const tupleMakers = new WeakMap<readonly Column[], TupleMaker>();

function tupleMaker(columns: readonly Column[]): TupleMaker {
  if (tupleMakers.has(columns)) return tupleMakers.get(columns)!;
  const places = Array.from({ length: columns.length + 2 }, (_, place) => place);
  // Rows must not share the bytes of a dictionary's entry, or keep a whole page alive.
  const cells = places.map((i) => (columns[i]?.type.kind === 'bytes' ? `c${i}[at]?.slice() ?? null` : `c${i}[at]`));
  const maker = generate<TupleMaker>(
    {},
    `return function tuplesOf(slice) {
      const ${places.map((i) => `c${i} = slice[${i}]`).join(', ')};
      const tuples = new Array(c0.length);
      for (let at = 0; at < c0.length; at++) tuples[at] = [${cells.join(', ')}];
      return tuples;
    };`,
  );
  tupleMakers.set(columns, maker);
  return maker;
}

async function fetcherOf(folder: TableFolder, path: string, fileBytes: number): Promise<Fetch> {
  const whole = fileBytes <= WHOLE_BYTES ? await folder.readWhole(path, fileBytes) : undefined;
  return async (offset, end) => {
    const bytes = whole?.subarray(offset, end) ?? (await folder.store.read(path, { offset, sizeBytes: end - offset }));
    if (bytes === undefined) throw folder.missing(path);
    if (bytes.length < end - offset) throw folder.damaged(path, 'it is cut short');
    return bytes;
  };
}

function fieldOf({ fields }: Footer, name: string): SchemaTree {
  const field = fields.find(({ element }) => element.name === name);
  if (field === undefined) throw new Error(`it has no column ${show(name)}`);
  return field;
}

function leafDecoderOf(field: SchemaTree, stored: Member, wanted: Member): Decoder {
  // In the older form of a list, the element is the repeated field.
  return cellDecoderOf(
    { ...field, element: { ...field.element, repetition_type: 'OPTIONAL' } },
    wanted.type,
    stored.type,
  );
}

function originOf(footer: Footer, name: string, type: ColumnType, storedType: ColumnType = type): Origin {
  const field = fieldOf(footer, name);
  return { element: field.element, decoder: cellDecoderOf(field, type, storedType) };
}

function cellDecoderOf(field: SchemaTree, type: ColumnType, storedType: ColumnType): Decoder {
  const stored = storedOf(field);
  const decoder = (decode: (value: never) => Cell, shortcut?: Decoder['shortcut']) => ({
    decode: decode as Decode,
    shortcut,
  });
  if (type.kind === 'string') return decoder((bytes: Uint8Array) => utf8.decode(bytes), 'text');
  if (type.kind !== 'timestamp') {
    if (stored.kind === 'number') return decoder(stored.read, integersUpTo(Infinity, stored));
    return type.kind === 'decimal' ? decoder(fromSignedBytes) : decoder((cell) => cell, 'unchanged');
  }
  // Up to 0.6.0, Paimon gave its timestamps no annotation, and chose the unit by the column's precision.
  const implied = storedType.kind === 'timestamp' && storedType.precision > 3 ? 6 : 3;
  const { precision = implied, read = BigInt } = stored.kind === 'timestamp' ? stored : {};
  const [from, to] = [ticksPerMs(precision), ticksPerMs(type.precision)];
  if (from === to) return decoder((value) => integerOf(read(value)), integersUpTo(Infinity, {}));
  return decoder((value) => integerOf((read(value) * to) / from));
}

/** Whether the change of type leaves every value as it is. A row may gain and lose members. */
function isWidening(from: ColumnType, to: ColumnType): boolean {
  if (from.kind === 'float' && to.kind === 'double') return true;
  if (from.kind !== to.kind) return false;
  if (isNested(from) && isNested(to)) {
    return from.members.every(({ id, type }) =>
      isWidening(type, to.members.find((each) => each.id === id)?.type ?? type),
    );
  }
  if ('bits' in from && 'bits' in to) return from.bits <= to.bits;
  if ('scale' in from && 'scale' in to && from.scale !== to.scale) return false;
  if ('isZoned' in from && 'isZoned' in to && from.isZoned !== to.isZoned) return false;
  return !('precision' in from && 'precision' in to) || from.precision <= to.precision;
}

function checkWidened({ type, typeName }: Column, column: Column, location: string): void {
  if (isWidening(type, column.type)) return;
  throw new MillraceError(
    `The column ${show(column.name)} of the table ${location} was changed from ${typeName} to ${column.typeName}, ` +
      'and Millrace does not convert such values. Rewrite the table with the engine that changed it.',
  );
}
