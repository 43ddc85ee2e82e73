import { checkPath } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { ConnectorContext, Sink } from '../../contracts/connector.js';
import type { FileColumns, FileRecord, FileRow } from '../../formats/parquet/types.js';
import { checkS3Options, isS3, placeOf, type S3Options } from '../../objects/s3/settings.js';
import { checkVersion } from '../stored-version.js';
import { openBucket } from './bucket/open.js';
import { type PreparedSpool, SPOOL_VERSION } from './stored/spool.js';
import { directWriter, PREPARED_FILE_VERSION, type PreparedFile, publishFiles } from './write/direct.js';
import { inFolder, makeFolder, removeLeftovers } from './write/folder.js';
import {
  type CsvFilesOptions,
  type FilesOptions,
  type JsonlFilesOptions,
  type ParquetFilesOptions,
  type Settings,
  settingsOf,
} from './write/options.js';
import { publishSpools } from './write/publish.js';
import { leaveMarker, requireMarker } from './write/shared-folder.js';
import { SpoolWriter } from './write/spool-writer.js';

type PreparedOutput = PreparedFile | PreparedSpool;

type Partitioned<Field extends string> = [Field] extends [never]
  ? unknown
  : { [Name in Field]: string | number | bigint | boolean | null };

/** Writes JSON Lines, CSV or Parquet files in `dir`, a folder or `s3://bucket/prefix`, exactly once. A file appears whole, and never changes. */
export function files<const Columns extends FileColumns, const Field extends string = never>(
  dir: string,
  options: CsvFilesOptions<Columns, Field> | ParquetFilesOptions<Columns, Field>,
): Sink<NoInfer<FileRecord<FileRow<Columns>> & Partitioned<Exclude<Field, keyof Columns>>>>;
export function files<const Field extends string = never>(
  dir: string,
  options?: JsonlFilesOptions<Field>,
): Sink<NoInfer<Partitioned<Field>>>;
export function files(dir: string, options: FilesOptions = {}): Sink<unknown, PreparedOutput> {
  if (typeof dir !== 'string' || dir === '') {
    throw new MillraceError(`files() needs the path of a folder, such as 'out', but got ${show(dir)}.`);
  }
  const s3 = options?.s3;
  if (s3 !== undefined) checkS3Options('The s3 option of files()', s3);
  const folder = isS3(dir)
    ? placeOf(dir).location
    : checkPath('The folder of files()', dir, "the path of a local folder, such as 'out', or s3://bucket/prefix");
  const sinkFor = (isTable: boolean): Sink<unknown, PreparedOutput> => {
    const settings = settingsOf(options, isTable);
    if (!isS3(folder)) return folderSink({ folder, s3 }, settings);
    // A bucket has no renaming, so plain JSON Lines are spooled too.
    return bucketSink({ folder, s3 }, settings ?? settingsOf({ ...options, rollEvery: '1ms' }, isTable)!);
  };
  return { ...sinkFor(false), forTable: () => sinkFor(true) };
}

interface Place {
  readonly folder: string;
  readonly s3: S3Options | undefined;
}

function folderSink(place: Place, settings: Settings | undefined): Sink<unknown, PreparedOutput> {
  const { folder } = place;
  const commit = (prepared: readonly PreparedOutput[], context: ConnectorContext): Promise<void> =>
    inFolder(folder, () => publish(place, prepared, context));
  return {
    guarantee: 'exactly-once',
    async open(context) {
      await requireMarker(folder, context);
      await inFolder(folder, () => makeFolder(folder));
      if (settings === undefined) return directWriter(folder, context);
      return new SpoolWriter({ ...settings, dir: folder, gather: await settings.gatherer() }, context);
    },
    ...(settings === undefined
      ? { commit }
      : { commitAll: commit, commitEveryMs: settings.everyMs, check: settings.check }),
    abandon: (context) =>
      inFolder(folder, () => removeLeftovers(folder, context).then(() => leaveMarker(folder, context))),
  };
}

function bucketSink(place: Place, settings: Settings): Sink<unknown, PreparedOutput> {
  const { folder, s3 } = place;
  return {
    ...folderSink(place, settings),
    async open(context) {
      const [{ bucketWriter }, gather] = await Promise.all([import('./bucket/sink.js'), settings.gatherer()]);
      const writerIn = (dir: string) => new SpoolWriter({ ...settings, dir, gather }, context);
      return bucketWriter(await openBucket(folder, s3, context), context, writerIn);
    },
    async abandon(context) {
      const { removeBucketLeftovers } = await import('./bucket/sink.js');
      await removeBucketLeftovers(await openBucket(folder, s3, context), context);
    },
  };
}

/** It takes both kinds, since a job may resume with other options than it had. */
async function publish(
  { folder: dir, s3 }: Place,
  prepared: readonly PreparedOutput[],
  context: ConnectorContext,
): Promise<void> {
  const direct = prepared.filter((each) => 'name' in each);
  const spools = prepared.filter((each): each is PreparedSpool => !('name' in each));
  for (const { version } of direct) checkVersion('output of files()', version, PREPARED_FILE_VERSION);
  for (const { version } of spools) if (version !== 1) checkVersion('output of files()', version, SPOOL_VERSION);
  // A file is in `dir` if the folder has moved since it was prepared, and where it was if the job now writes elsewhere.
  for (const folder of new Set(prepared.flatMap((each) => [dir, each.dir]))) {
    if (!isS3(folder)) {
      if (direct.length > 0) await publishFiles(folder, direct);
      if (spools.length > 0) await publishSpools(folder, spools, context.signal);
    } else if (spools.length > 0) {
      const { publishInBucket } = await import('./bucket/sink.js');
      await publishInBucket(await openBucket(folder, s3, context), spools, context);
    }
  }
}
