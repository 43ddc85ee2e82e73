/**
 * A large chunk is a row group, encoded by its worker. A small one stays as cells, and the commit makes one row group of
 * many, so that a slow stream does not get a row group for each checkpoint. This module loads the Parquet library.
 */

import { decodeValue, encodeValue } from '../../../data/stored/value.js';
import type { Cell } from '../../../formats/parquet/cells.js';
import { type ColumnSpec, columnOf, storedCellOf } from '../../../formats/parquet/columns.js';
import type { ColumnBuffer } from '../../../formats/parquet/write/column-buffer.js';
import { elementOf } from '../../../formats/parquet/write/elements.js';
import { MAGIC, type RowGroup, rowGroupEncoder } from '../../../formats/parquet/write/row-groups.js';
import { generateWithCells } from '../../../formats/write/cell-code.js';
import { type ChunkBuilder, type FileBuilder, type OutputLayout, Spare } from './encoding.js';

type ParquetLayout = Extract<OutputLayout, { format: 'parquet' }>;

interface LooseCells {
  readonly cells: Cell[][];
  readonly weightBytes: number;
}

const LEAST_GROUP_ROWS = 8192;
const CELL_BYTES = 16;
/** About what a column's buffer takes before it has a cell. */
const BUFFER_BYTES = 768;

export async function parquetGatherer(layout: ParquetLayout): Promise<() => ChunkBuilder> {
  const columns = layout.columns.map(([name, type]) => columnOf(name, type));
  const encoder = await rowGroupEncoder(columns.map(elementOf), layout.compression);
  const addRecord = recordAdder(columns);
  const spare = new Spare<ColumnBuffer[]>();
  return () => {
    const buffers = spare.take() ?? encoder.buffers();
    let weightBytes = 0;
    return {
      emptyBytes: BUFFER_BYTES * columns.length,
      add(record) {
        const addedBytes = addRecord(buffers, record);
        weightBytes += addedBytes;
        return addedBytes;
      },
      chunk(isFull) {
        const isGroup = isFull || buffers[0]!.rows >= LEAST_GROUP_ROWS;
        spare.giveBack(buffers, isGroup && buffers.every(({ values }) => values.isWorthKeeping));
        if (isGroup) return encodeValue(encoder.encode(buffers));
        return encodeValue({ cells: buffers.map((buffer) => buffer.cells()), weightBytes } satisfies LooseCells);
      },
    };
  };
}

/** The result returns the record's weight. */
function recordAdder(columns: readonly ColumnSpec[]): (buffers: readonly ColumnBuffer[], record: unknown) => number {
  const lengths = columns.flatMap(({ type: { kind } }, i) =>
    kind === 'string' || kind === 'bytes' ? `(c${i} === null ? 0 : c${i}.length)` : [],
  );
  return generateWithCells(
    columns,
    storedCellOf,
    {},
    (cellsCode) => `function addRecord(buffers, record) {
      ${cellsCode}
      ${columns.map((_, i) => `buffers[${i}].add(c${i});`).join(' ')}
      return ${[CELL_BYTES * columns.length, ...lengths].join(' + ')};
    }`,
  );
}

export async function parquetJoiner(layout: ParquetLayout, groupBytes: number): Promise<() => FileBuilder> {
  const columns = layout.columns.map(([name, type]) => columnOf(name, type));
  const encoder = await rowGroupEncoder(columns.map(elementOf), layout.compression);
  return () => {
    const descriptions: RowGroup['description'][] = [];
    const loose = encoder.buffers();
    let weightBytes = 0;
    const append = ({ bytes, description }: RowGroup): Uint8Array => {
      descriptions.push(description);
      return bytes;
    };
    const appendLoose = (): Uint8Array[] => {
      weightBytes = 0;
      return loose[0]!.rows === 0 ? [] : [append(encoder.encode(loose))];
    };
    return {
      head: MAGIC,
      add(bytes) {
        const chunk = decodeValue(bytes) as RowGroup | LooseCells;
        if ('description' in chunk) return [...appendLoose(), append(chunk)];
        const before = weightBytes + chunk.weightBytes > groupBytes ? appendLoose() : [];
        for (const [i, buffer] of loose.entries()) for (const cell of chunk.cells[i]!) buffer.add(cell);
        weightBytes += chunk.weightBytes;
        return before;
      },
      end: () => [...appendLoose(), encoder.footer(descriptions)],
    };
  };
}
