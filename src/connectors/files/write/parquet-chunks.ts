/**
 * A large chunk is a row group, encoded by its worker. A small one stays as cells, and the commit makes one row group of
 * many, so that a slow stream does not get a row group for each checkpoint. This module loads the Parquet library.
 */

import { decodeValue, encodeValue } from '../../../data/stored/value.js';
import { type Cell, rangeCheckOf } from '../../../formats/parquet/cells.js';
import { type ColumnSpec, cellOf, columnOf, misfit } from '../../../formats/parquet/columns.js';
import { elementOf } from '../../../formats/parquet/elements.js';
import { MAGIC, type RowGroup, rowGroupEncoder } from '../../../formats/parquet/row-groups.js';
import type { ChunkBuilder, FileBuilder, OutputLayout } from './encoding.js';

type ParquetLayout = Extract<OutputLayout, { format: 'parquet' }>;

interface LooseCells {
  readonly cells: Cell[][];
  readonly weightBytes: number;
}

const LEAST_GROUP_ROWS = 8192;
const CELL_BYTES = 16;
const fitsInt64 = rangeCheckOf({ kind: 'integer', bits: 64 });

export async function parquetGatherer(layout: ParquetLayout): Promise<() => ChunkBuilder> {
  const columns = layout.columns.map(([name, type]) => columnOf(name, type));
  const encoder = await rowGroupEncoder(columns.map(elementOf), layout.compression);
  return () => {
    const cells = columns.map((): Cell[] => []);
    let weightBytes = 0;
    return {
      add(record) {
        const before = weightBytes;
        for (let i = 0; i < columns.length; i++) {
          const cell = storedCellOf(columns[i]!, record);
          cells[i]!.push(cell);
          weightBytes += typeof cell === 'string' || cell instanceof Uint8Array ? CELL_BYTES + cell.length : CELL_BYTES;
        }
        return weightBytes - before;
      },
      chunk(isFull) {
        const isGroup = isFull || cells[0]!.length >= LEAST_GROUP_ROWS;
        return Buffer.from(
          encodeValue(isGroup ? encoder.encode(cells) : ({ cells, weightBytes } satisfies LooseCells)),
        );
      },
    };
  };
}

export async function parquetJoiner(layout: ParquetLayout, groupBytes: number): Promise<() => FileBuilder> {
  const columns = layout.columns.map(([name, type]) => columnOf(name, type));
  const encoder = await rowGroupEncoder(columns.map(elementOf), layout.compression);
  return () => {
    const descriptions: RowGroup['description'][] = [];
    let loose: LooseCells[] = [];
    let weightBytes = 0;
    const append = ({ bytes, description }: RowGroup): Uint8Array => {
      descriptions.push(description);
      return bytes;
    };
    const appendLoose = (): Uint8Array[] => {
      if (loose.length === 0) return [];
      const cells = columns.map((): Cell[] => []);
      for (const each of loose)
        for (const [i, all] of cells.entries()) for (const cell of each.cells[i]!) all.push(cell);
      loose = [];
      weightBytes = 0;
      return [append(encoder.encode(cells))];
    };
    return {
      head: MAGIC,
      add(bytes) {
        const chunk = decodeValue(bytes) as RowGroup | LooseCells;
        if ('description' in chunk) return [...appendLoose(), append(chunk)];
        const before = weightBytes + chunk.weightBytes > groupBytes ? appendLoose() : [];
        loose.push(chunk);
        weightBytes += chunk.weightBytes;
        return before;
      },
      end: () => [...appendLoose(), encoder.footer(descriptions)],
    };
  };
}

function storedCellOf(column: ColumnSpec, record: unknown): Cell {
  const cell = cellOf(column, record);
  if (typeof cell !== 'bigint' || column.type.kind !== 'timestamp' || fitsInt64(cell)) return cell;
  throw misfit(column, record, 'holds only times that 64 bits can count', 'declare fewer digits');
}
