/** What a checkpoint holds of one worker's output. This is a stored format. */

import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { checkVersion } from '../../stored-version.js';
import { ABSENT, addRow, type Row, rowsOf, startsOf } from './packed.js';

export const VERSION = 2;

export interface RowLayout {
  readonly columns: readonly string[];
  readonly key: readonly string[];
}

export interface PreparedRows extends RowLayout {
  readonly version: number;
  readonly run: string;
  readonly checkpoint: number;
  /** The last checkpoint whose rows were committed before these. Only the first worker knows: the others say 0. */
  readonly after: number;
  /** As `packed.ts` describes them. Version 1 has a line of JSON for each row. */
  readonly rows: Uint8Array;
}

export interface Slice extends RowLayout {
  readonly rows: readonly Row[];
}

/** Its rows are unpacked only when they are first read. */
export interface StoredSlice extends Slice {
  /** The rows as `PreparedRows` has them. */
  readonly packed: Uint8Array;
}

export function isDelete({ columns }: RowLayout, row: Row): boolean {
  return row.length > columns.length;
}

/** Gives the row's cells by column name, for messages and for the table of refused rows. */
export function cellsOf({ columns }: RowLayout, row: Row): Record<string, unknown> {
  return Object.fromEntries(columns.flatMap((name, i) => (row[i] === ABSENT ? [] : [[name, row[i]]])));
}

const MAX_SLICE_ROWS = 20_000;

/** The rows of one commit, numbered in their order. They stay bytes until a slice of them is needed. */
export class Output {
  readonly run: string;
  readonly after: number;
  /** The last checkpoint that has rows, or else `after`. */
  readonly checkpoint: number;
  readonly length: number;
  private readonly parts: readonly { readonly prepared: PreparedRows; readonly starts: readonly number[] }[];

  constructor(all: readonly PreparedRows[]) {
    const current = all.map((prepared) => (prepared.version === 1 ? fromVersion1(prepared) : prepared));
    for (const { version } of current) checkVersion('output for a SQL table', version, VERSION);
    this.parts = current
      .filter(({ rows }) => rows.length > 0)
      .map((prepared) => ({ prepared, starts: startsOf(prepared.rows) }));
    this.run = all[0]!.run;
    this.after = Math.max(...all.map(({ after }) => after));
    this.checkpoint = this.parts.length === 0 ? this.after : Math.max(...this.parts.map((p) => p.prepared.checkpoint));
    this.length = this.parts.reduce((sum, { starts }) => sum + starts.length - 1, 0);
  }

  *slices(from: number, to: number): Generator<StoredSlice> {
    let first = 0;
    for (const { prepared, starts } of this.parts) {
      const { columns, key, rows } = prepared;
      const end = Math.min(to - first, starts.length - 1);
      for (let at = Math.max(from - first, 0); at < end; at += MAX_SLICE_ROWS) {
        const packed = rows.subarray(starts[at], starts[Math.min(at + MAX_SLICE_ROWS, end)]);
        let unpacked: Row[] | undefined;
        yield {
          columns,
          key,
          packed,
          get rows(): Row[] {
            unpacked ??= rowsOf(packed);
            return unpacked;
          },
        };
      }
      first += starts.length - 1;
    }
  }
}

function fromVersion1(prepared: PreparedRows): PreparedRows {
  const out = new ByteBuffer();
  const lines = new TextDecoder().decode(prepared.rows).split('\n');
  for (const line of lines.slice(0, -1)) addRow(out, JSON.parse(line) as Row);
  return { ...prepared, version: VERSION, rows: out.written };
}
