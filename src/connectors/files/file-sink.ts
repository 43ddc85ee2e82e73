import { checkPath } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { ConnectorContext, Sink } from '../../contracts/connector.js';
import type { FileColumns, FileRecord, FileRow } from '../../formats/parquet/types.js';
import { checkVersion } from '../stored-version.js';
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
import { SpoolWriter } from './write/spool-writer.js';

type PreparedOutput = PreparedFile | PreparedSpool;

type Partitioned<Field extends string> = [Field] extends [never]
  ? unknown
  : { [Name in Field]: string | number | bigint | boolean | null };

/** Writes JSON Lines, CSV or Parquet files in `dir`, exactly once. A file appears whole, and never changes. */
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
  const folder = checkPath('The folder of files()', dir, "the path of a local folder, such as 'out'");
  return { ...sinkOf(folder, settingsOf(options)), forTable: () => sinkOf(folder, settingsOf(options, true)) };
}

function sinkOf(folder: string, settings: Settings | undefined): Sink<unknown, PreparedOutput> {
  const commit = (prepared: readonly PreparedOutput[], context: ConnectorContext): Promise<void> =>
    inFolder(folder, () => publish(folder, prepared, context));
  return {
    guarantee: 'exactly-once',
    async open(context) {
      await inFolder(folder, () => makeFolder(folder));
      if (settings === undefined) return directWriter(folder, context);
      return new SpoolWriter({ ...settings, dir: folder, gather: await settings.gatherer() }, context);
    },
    ...(settings === undefined
      ? { commit }
      : { commitAll: commit, commitEveryMs: settings.everyMs, check: settings.check }),
    abandon: (context) => inFolder(folder, () => removeLeftovers(folder, context)),
  };
}

/** It takes both kinds, since a job may resume with other options than it had. */
async function publish(dir: string, prepared: readonly PreparedOutput[], { signal }: ConnectorContext): Promise<void> {
  const direct = prepared.filter((each) => 'name' in each);
  const spools = prepared.filter((each): each is PreparedSpool => !('name' in each));
  for (const { version } of direct) checkVersion('output of files()', version, PREPARED_FILE_VERSION);
  for (const { version } of spools) checkVersion('output of files()', version, SPOOL_VERSION);
  // A file is in `dir` if the folder has moved since it was prepared, and where it was if the job now writes elsewhere.
  for (const folder of new Set(prepared.flatMap((each) => [dir, each.dir]))) {
    if (direct.length > 0) await publishFiles(folder, direct);
    if (spools.length > 0) await publishSpools(folder, spools, signal);
  }
}
