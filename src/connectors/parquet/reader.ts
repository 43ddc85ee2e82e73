import { fstatSync, statSync } from 'node:fs';
import type { BlockRead } from '../../contracts/connector.js';
import type { Footer } from '../../formats/parquet/read/footer.js';
import { type Declared, originsOf } from '../../formats/parquet/read/origins.js';
import { chunkOf, type Origin, weightOf } from '../../formats/parquet/read/scan.js';
import { wantedGroups } from '../../formats/parquet/read/skipping.js';
import { withDescriptor } from '../../formats/read-range.js';
import { factsOf } from '../files/stored/facts.js';
import { checkedFooter, inFile, stampOf } from './file.js';
import type { OpenScans } from './open-scans.js';
import type { RowBlock } from './parser.js';
import { checkPosition, crcOf, POSITION_VERSION, type RowPosition } from './stored/position.js';

/** A worker holds the rows of several blocks at once, and the garbage collector copies those that it finds. */
const BLOCK_ROWS = 2048;
const BLOCK_BYTES = 512 * 1024;
/** About what a value takes in a row, besides its stored bytes. */
const VALUE_BYTES = 32;
/** A scan that was given up has to decode its pages again, and should then have this many blocks to show for it. */
const REOPENED_BLOCKS = 16;
/** The footer does not give the sizes of pages. Few are larger than this. */
const LIKELY_PAGE_BYTES = 2 * 2 ** 20;

interface Group {
  /** Its first row, and the row after it. */
  readonly start: number;
  readonly end: number;
  readonly blockRows: number;
  /** About what a scan weighs while it is in this group. */
  readonly weightBytes: number;
}

/** Cuts one file into blocks by its footer. Thousands of these may wait at once, so it keeps no descriptor open. */
export class ParquetReader implements IterableIterator<BlockRead<RowBlock, RowPosition>> {
  private stamp = '';
  private rows = 0;
  /** The row groups that have unread rows which may be wanted, the next one last. */
  private groups: Group[] = [];
  private isDone = false;

  constructor(
    private readonly path: string,
    private position: RowPosition | undefined,
    private readonly declared: Declared,
    /** The scans that the workers are likely to have kept, as they follow the same rule. */
    private readonly likelyScans: OpenScans,
  ) {
    if (position !== undefined) checkPosition(position);
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<BlockRead<RowBlock, RowPosition>, undefined> {
    return this.isDone ? this.return() : { done: false, value: inFile(this.path, () => this.cut()) };
  }

  return(): IteratorReturnResult<undefined> {
    this.isDone = true;
    this.likelyScans.take(this.path);
    return { done: true, value: undefined };
  }

  private cut(): BlockRead<RowBlock, RowPosition> {
    const { path, likelyScans } = this;
    const isGivenUp = likelyScans.take(path) === undefined && this.stamp !== '';
    if (stampOf(statSync(path, { bigint: true })) !== this.stamp) withDescriptor(path, (fd) => this.open(fd));
    const { stamp, rows, groups } = this;
    const { row: readRows, sizeBytes, footerCrc } = this.position!;
    while (groups.length > 0 && groups.at(-1)!.end <= readRows) groups.pop();
    const group = groups.at(-1);
    const row = Math.max(readRows, group?.start ?? rows);
    const end = group ? Math.min(group.end, row + group.blockRows * (isGivenUp ? REOPENED_BLOCKS : 1)) : row;
    this.position = { ...this.position!, row: end };
    this.isDone = end >= rows;
    if (!this.isDone) likelyScans.keep(path, group!);
    return {
      block: { path, stamp, sizeBytes, footerCrc, row, count: end - row, isLast: this.isDone },
      position: this.position,
      pending: this.isDone ? 0 : Math.ceil((sizeBytes * (rows - end)) / rows),
    };
  }

  private open(fd: number): void {
    const { path } = this;
    const stats = fstatSync(fd, { bigint: true });
    const sizeBytes = Number(stats.size);
    const footer = checkedFooter(path, fd, sizeBytes, this.position);
    const { row = 0, crc = crcOf(fd, sizeBytes), file = factsOf(path, stats) } = this.position ?? {};
    this.position = { version: POSITION_VERSION, row, sizeBytes, footerCrc: footer.crc, crc, file };
    this.groups = groupsOf(footer, originsOf(path, footer, this.declared), this.declared).reverse();
    this.rows = footer.rows;
    this.stamp = stampOf(stats);
  }
}

function groupsOf(footer: Footer, origins: readonly Origin[], declared: Declared): Group[] {
  return wantedGroups(footer, origins, declared).map(({ group, start, end }) => {
    const rows = end - start;
    const sizes = origins.map((origin) =>
      'value' in origin ? 0 : Math.max(Number(chunkOf(group, origin.element).total_uncompressed_size) || 0, 0),
    );
    const rowBytes = sizes.reduce((sum, sizeBytes) => sum + sizeBytes / rows + VALUE_BYTES, 0);
    // A power of two, so that few blocks lie across the end of a page.
    const blockRows = Math.min(2 ** Math.max(Math.floor(Math.log2(BLOCK_BYTES / rowBytes)), 0), BLOCK_ROWS);
    const pageBytes = sizes.reduce((sum, size) => sum + Math.min(size + 8 * rows, LIKELY_PAGE_BYTES), 0);
    return { start, end, blockRows, weightBytes: weightOf(footer) + pageBytes };
  });
}
