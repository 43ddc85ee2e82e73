/** The one way to a Parquet file's values, for the `parquet` source and for Paimon's tables. */
import type { ColumnMetaData, RowGroup, SchemaElement } from 'hyparquet';
import { show } from '../../../base/errors.js';
import type { Decoder } from './decoders.js';
import type { Footer, ReadRange } from './footer.js';
import { Pages } from './pages.js';
import type { Values } from './values.js';

/** A parsed footer takes about this many times its size. */
const FOOTER_WEIGHT = 10;

/** Where a wanted column's values come from: a column of the file, or one value for all rows. */
export type Origin = { readonly element: SchemaElement; readonly decoder: Decoder } | { readonly value: unknown };

/** Goes through a file's rows, with one page of each wanted column in memory. It passes over the pages between. */
export class Scan {
  /** One for each origin that is a column of the file. */
  private pages: Pages[] = [];
  private group = -1;
  private groupEnd = 0;

  constructor(
    private readonly footer: Footer,
    private readonly origins: readonly Origin[],
  ) {}

  get weightBytes(): number {
    return this.pages.reduce((sum, pages) => sum + pages.weightBytes, weightOf(this.footer));
  }

  /** The pages of the row's group. Going back to an earlier page means decoding its dictionary again. */
  pagesAt(row: number): readonly Pages[] {
    if (this.pages.some(({ pageStart }) => row < pageStart)) [this.group, this.groupEnd] = [-1, 0];
    if (row >= this.groupEnd) this.enterGroup(row);
    return this.pages;
  }

  /** Each origin's values from that row, which the file must have: at most `limit`, and none past the end of a page. */
  next(read: ReadRange, row: number, limit: number): Values[] {
    const all = this.pagesAt(row);
    let count = Math.min(limit, this.groupEnd - row);
    for (const pages of all) count = Math.min(count, pages.seek(read, row));
    let next = 0;
    return this.origins.map((origin) =>
      'value' in origin ? new Array<unknown>(count).fill(origin.value) : all[next++]!.values(row, count),
    );
  }

  private enterGroup(row: number): void {
    const { metadata, fileBytes } = this.footer;
    let firstRow = 0;
    while (row >= this.groupEnd) {
      firstRow = this.groupEnd;
      this.groupEnd += Number(metadata.row_groups[++this.group]!.num_rows);
    }
    const group = metadata.row_groups[this.group]!;
    this.pages = this.origins.flatMap((origin) =>
      'value' in origin ? [] : new Pages({ ...origin, chunk: chunkOf(group, origin.element), fileBytes }, firstRow),
    );
  }
}

export function weightOf({ metadata }: Footer): number {
  return metadata.metadata_length * FOOTER_WEIGHT;
}

export function chunkOf({ columns }: RowGroup, { name }: SchemaElement): ColumnMetaData {
  const chunk = columns.find(({ meta_data }) => meta_data?.path_in_schema[0] === name);
  if (chunk === undefined || chunk.file_path) throw new Error(`the column ${show(name)} is not in the file itself`);
  return chunk.meta_data!;
}
