import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { BlockSource } from '../../contracts/connector.js';
import { zoneNamed } from '../../formats/cells/zone.js';
import { asNumbers, columnsOf } from '../../formats/parquet/columns.js';
import type { Condition } from '../../formats/parquet/read/skipping.js';
import type { FileColumns, FileRow } from '../../formats/parquet/types.js';
import { checkS3Options, isS3 } from '../../objects/s3/settings.js';
import type { S3Option } from '../files/bucket/open.js';
import { isStandardInput, statOf } from '../files/list-files.js';
import { FileListing } from '../files/resume/file-listing.js';
import type { SameContentOption } from '../files/resume/file-search.js';
import { parquetInBucket } from './bucket.js';
import { OpenScans } from './open-scans.js';
import { BlockParser, type RowBlock } from './parser.js';
import { ParquetReader } from './reader.js';
import { parquetFiles, type RowPosition } from './stored/position.js';

/** How `parquet()` reads its files. Those for writing Parquet are `ParquetFilesOptions`. */
export interface ParquetOptions extends SameContentOption, S3Option {
  /** The zone of times that are stored without one, such as `'Europe/Berlin'` or `'+08:00'`. The default is UTC. */
  zone?: string;
}

/** Reads the named columns of the Parquet files that `glob` matches. */
export function parquet<const Columns extends FileColumns>(
  glob: string,
  columns: Columns,
  options: ParquetOptions = {},
): BlockSource<FileRow<Columns>> {
  return parquetSource(glob, columns, options);
}

/** With `conditions`, it reads for a query: columns are `asNumbers`, and rows that fail one may be left out. */
export function parquetSource<const Columns extends FileColumns>(
  glob: string,
  columns: Columns,
  options: ParquetOptions = {},
  conditions?: readonly Condition[],
): BlockSource<FileRow<Columns>> {
  if (typeof glob !== 'string' || glob === '' || isStandardInput(glob)) {
    throw new MillraceError(`parquet() needs a path or a glob, such as 'orders/**/*.parquet', but got ${show(glob)}.`);
  }
  checkOptions('parquet()', options, ['zone', 'sameContent', 's3']);
  if (options.s3 !== undefined) checkS3Options('The s3 option of parquet()', options.s3);
  const declared = {
    columns: columnsOf('parquet()', columns).map((column) => (conditions ? asNumbers(column) : column)),
    conditions: conditions ?? [],
    zone: options.zone === undefined ? undefined : zoneNamed(options.zone),
  };
  if (isS3(glob)) return parquetInBucket<FileRow<Columns>>(glob, declared, options.s3);
  const parser = new BlockParser<FileRow<Columns>>(declared);
  const likelyScans = new OpenScans();
  const listing = new FileListing(glob, parquetFiles(declared.columns), options);
  const source: BlockSource<FileRow<Columns>, RowPosition, RowBlock> = {
    reconcile: (stored, context) => listing.reconcile(stored, context),
    splits: (context) => listing.splits(context),
    size: (path) => statOf(path)?.size,
    read: (path, from) => new ParquetReader(path, from, declared, likelyScans),
    parse: (block) => parser.parse(block),
  };
  return source;
}
