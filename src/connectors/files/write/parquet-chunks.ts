/**
 * A large chunk is a row group, encoded by its worker. A small one stays as cells, and the commit makes one row group of
 * many, so that a slow stream does not get a row group for each checkpoint. This module loads the Parquet library.
 */

import { decodeValue, encodeValue } from '../../../data/stored/value.js';
import type { Cell } from '../../../formats/parquet/cells.js';
import { type ColumnSpec, columnOf, storedCellOf } from '../../../formats/parquet/columns.js';
import { elementOf } from '../../../formats/parquet/write/elements.js';
import { MAGIC, type RowGroup, rowGroupEncoder } from '../../../formats/parquet/write/row-groups.js';
import { generateWithCells } from '../../../formats/write/cell-code.js';
import type { ChunkBuilder, FileBuilder, OutputLayout } from './encoding.js';

type ParquetLayout = Extract<OutputLayout, { format: 'parquet' }>;

interface LooseCells {
  readonly cells: Cell[][];
  readonly weightBytes: number;
}

const LEAST_GROUP_ROWS = 8192;
const CELL_BYTES = 16;

export async function parquetGatherer(layout: ParquetLayout): Promise<() => ChunkBuilder> {
  const columns = layout.columns.map(([name, type]) => columnOf(name, type));
  const encoder = await rowGroupEncoder(columns.map(elementOf), layout.compression);
  const gather = gathererOf(columns);
  return () => {
    const { cells, add } = gather();
    let weightBytes = 0;
    return {
      add(record) {
        const addedBytes = add(record);
        weightBytes += addedBytes;
        return addedBytes;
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

/** Each column's array is a literal of its own, so that V8 keeps numbers unboxed in those that have only numbers. */
function gathererOf(columns: readonly ColumnSpec[]): () => { cells: Cell[][]; add: ChunkBuilder['add'] } {
  const lengths = columns.flatMap(({ type: { kind } }, i) =>
    kind === 'string' || kind === 'bytes' ? `(c${i} === null ? 0 : c${i}.length)` : [],
  );
  return generateWithCells(
    columns,
    storedCellOf,
    {},
    (cellsCode) => `() => {
      const ${columns.map((_, i) => `all${i} = []`).join(', ')};
      function gather(record) {
        ${cellsCode}
        ${columns.map((_, i) => `all${i}.push(c${i});`).join(' ')}
        return ${[CELL_BYTES * columns.length, ...lengths].join(' + ')};
      }
      return { cells: [${columns.map((_, i) => `all${i}`).join(', ')}], add: gather };
    }`,
  );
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
