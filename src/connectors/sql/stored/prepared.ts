/** What a checkpoint holds of one worker's output. This is a stored format. */

import { checkVersion } from '../../stored-version.js';

export const VERSION = 1;

/** A column that the record lacks, which is not the same as null. */
export const ABSENT = 0;
export type Cell = string | null | typeof ABSENT;

/** A cell for each column, and then `true` if it deletes its key's row. */
export type Row = (Cell | true)[];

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
  /** A line of JSON for each row. */
  readonly rows: Uint8Array;
}

export interface Slice extends RowLayout {
  readonly rows: readonly Row[];
}

/** Its rows are parsed only when they are first read. */
export interface StoredSlice extends Slice {
  /** The rows as `PreparedRows` has them, without the last line end. */
  readonly lines: Uint8Array;
}

export function isDelete({ columns }: RowLayout, row: Row): boolean {
  return row.length > columns.length;
}

/** Gives the row's cells by column name, for messages and for the table of refused rows. */
export function cellsOf({ columns }: RowLayout, row: Row): Record<string, unknown> {
  return Object.fromEntries(columns.flatMap((name, i) => (row[i] === ABSENT ? [] : [[name, row[i]]])));
}

const NEWLINE = 10;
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
    for (const { version } of all) checkVersion('output for a SQL table', version, VERSION);
    this.parts = all.filter(({ rows }) => rows.length > 0).map((prepared) => ({ prepared, starts: linesOf(prepared) }));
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
        const lines = rows.subarray(starts[at], starts[Math.min(at + MAX_SLICE_ROWS, end)]! - 1);
        let parsed: Row[] | undefined;
        yield {
          columns,
          key,
          lines,
          get rows(): Row[] {
            parsed ??= JSON.parse(`[${new TextDecoder().decode(lines).replaceAll('\n', ',')}]`) as Row[];
            return parsed;
          },
        };
      }
      first += starts.length - 1;
    }
  }
}

/** Where each line starts, and where the last has ended. */
function linesOf({ rows }: PreparedRows): number[] {
  const starts = [0];
  // A `Buffer` searches several times as fast as a plain array of bytes.
  const bytes = Buffer.from(rows.buffer, rows.byteOffset, rows.length);
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) starts.push(at + 1);
  return starts;
}
