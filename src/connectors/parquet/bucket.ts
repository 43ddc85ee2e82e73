/** Parquet in a bucket. Decoding waits for ranges, which `parse` cannot, so the worker that fetches also decodes. */
import type { BlockRead, BlockSource, ConnectorContext, Undecodable } from '../../contracts/connector.js';
import { FetchedFile } from '../../formats/parquet/read/fetched-file.js';
import { type Declared, originsOf } from '../../formats/parquet/read/origins.js';
import { rowMaker } from '../../formats/parquet/read/rows.js';
import { Scan } from '../../formats/parquet/read/scan.js';
import { wantedGroups } from '../../formats/parquet/read/skipping.js';
import type { S3Options } from '../../objects/s3/settings.js';
import { BucketListing, fetchRange } from '../files/bucket/listing.js';
import { OBJECT_POSITION_VERSION, type RowObjectPosition } from '../files/stored/object-position.js';
import { problemIn } from './file.js';

const BLOCK_ROWS = 1024;

interface DecodedBlock<Row> {
  readonly records: readonly Row[];
  readonly rejects: readonly Undecodable[];
  readonly path: string;
  readonly row: number;
  /** Where each record was found, if rejects lie between them. */
  readonly positions: readonly string[] | undefined;
}

export function parquetInBucket<Row>(
  glob: string,
  declared: Declared,
  s3: S3Options | undefined,
): BlockSource<Row, RowObjectPosition, DecodedBlock<Row>> {
  const listing = new BucketListing(glob, s3);
  const rowsOf = rowMaker<Row>(declared.columns);

  async function* read(
    path: string,
    from: RowObjectPosition | undefined,
    context: ConnectorContext,
  ): AsyncGenerator<BlockRead<DecodedBlock<Row>, RowObjectPosition>> {
    const opened = await listing.open(path, context);
    const { sizeBytes, tag } = opened.object;
    const file = new FetchedFile((start, end) => fetchRange(opened, start, end - start), sizeBytes);
    try {
      const footer = await file.footer();
      const origins = originsOf(path, footer, declared);
      const scan = new Scan(footer, origins);
      for (const { start, end } of wantedGroups(footer, origins, declared)) {
        for (let row = Math.max(start, from?.row ?? 0); row < end; ) {
          const slice = await file.next(scan, row, BLOCK_ROWS);
          const { records, rejects = [], locate } = rowsOf([slice], path, row);
          const positions = rejects.length === 0 ? undefined : records.map((_, index) => locate!(index));
          const block = { records, rejects, path, row, positions };
          row += slice[0]!.length;
          const pending = Math.ceil((sizeBytes * (footer.rows - row)) / footer.rows);
          yield { block, position: { version: OBJECT_POSITION_VERSION, tag, row }, pending };
        }
      }
    } catch (error) {
      context.signal.throwIfAborted();
      throw problemIn(path, error);
    }
  }

  return {
    ...listing.splitting<RowObjectPosition>(),
    read,
    parse: ({ records, rejects, path, row, positions }) => ({
      records,
      rejects,
      locate: (index) => positions?.[index] ?? `${path}:${row + index + 1}`,
    }),
  };
}
