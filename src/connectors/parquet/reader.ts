import { fstatSync } from 'node:fs';
import { MillraceError } from '../../base/errors.js';
import type { Decoded, Read } from '../../contracts/connector.js';
import type { Zone } from '../../formats/cells/zone.js';
import type { ColumnSpec } from '../../formats/parquet/columns.js';
import { type Footer, footerOf } from '../../formats/parquet/read/footer.js';
import { Scan } from '../../formats/parquet/read/scan.js';
import { withDescriptor } from '../../formats/read-range.js';
import { cannotRead } from '../files/list-files.js';
import { changedFile } from '../files/resume/file-kind.js';
import { factsOf } from '../files/stored/facts.js';
import type { OpenScans } from './open-scans.js';
import { checkPosition, crcOf, differenceFrom, POSITION_VERSION, type RowPosition } from './stored/position.js';

const READ_ROWS = 1024;
/** A scan that was given up has to decode its pages again, and should then have more to show for it. */
const REOPENED_ROWS = 32_768;

export interface ReaderParts<Row> {
  readonly columns: readonly ColumnSpec[];
  readonly zone: Zone;
  readonly scans: OpenScans;
  rowsOf(values: readonly unknown[][], path: string, firstRow: number): Decoded<Row>;
}

/** Reads one file. Thousands of these may wait at once, so between reads it has no descriptor and no page of its own. */
export class ParquetReader<Row> implements IterableIterator<Read<Row, RowPosition>> {
  /** Changes when the file is written to or replaced. */
  private stamp = '';
  private isDone = false;

  constructor(
    private readonly path: string,
    private position: RowPosition | undefined,
    private readonly parts: ReaderParts<Row>,
  ) {
    if (position !== undefined) checkPosition(position);
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<Read<Row, RowPosition>, undefined> {
    if (this.isDone) return this.return();
    try {
      return { done: false, value: withDescriptor(this.path, (fd) => this.read(fd)) };
    } catch (error) {
      if (error instanceof MillraceError || (error as NodeJS.ErrnoException).syscall)
        throw cannotRead(this.path, error);
      const problem = `${this.path} cannot be read as Parquet (${(error as Error).message}).`;
      throw new MillraceError(`${problem} Write it again, or leave it out of the pattern.`);
    }
  }

  return(): IteratorReturnResult<undefined> {
    this.isDone = true;
    this.parts.scans.take(this);
    return { done: true, value: undefined };
  }

  private read(fd: number): Read<Row, RowPosition> {
    const { path, parts } = this;
    const stats = fstatSync(fd, { bigint: true });
    const size = Number(stats.size);
    const stamp = `${stats.ino} ${size} ${stats.mtimeNs}`;
    const row = this.position?.row ?? 0;
    const kept = parts.scans.take(this);
    const scan = kept && stamp === this.stamp ? kept : new Scan(path, this.checkedFooter(fd, size), row, parts);
    const values = scan.next(fd, scan === kept || this.stamp === '' ? READ_ROWS : REOPENED_ROWS);
    this.stamp = stamp;

    const { rows, crc: footerCrc } = scan.footer;
    const { crc = crcOf(fd, size), file = factsOf(path, stats) } = this.position ?? {};
    this.position = { version: POSITION_VERSION, row: scan.row, sizeBytes: size, footerCrc, crc, file };
    this.isDone = scan.row >= rows;
    if (!this.isDone) parts.scans.keep(this, scan);
    const pending = this.isDone ? 0 : Math.ceil((size * (rows - scan.row)) / rows);
    return { ...parts.rowsOf(values, path, row), position: this.position, pending };
  }

  private checkedFooter(fd: number, sizeBytes: number): Footer {
    const { position, path } = this;
    const footer = position === undefined || position.sizeBytes === sizeBytes ? footerOf(fd, sizeBytes) : undefined;
    if (footer !== undefined && (position === undefined || position.footerCrc === footer.crc)) return footer;
    throw changedFile(path, differenceFrom(position!, sizeBytes));
  }
}
