/** `millrace table import`. */

import { MillraceError, show } from '../../base/errors.js';
import { counted, timeSpan } from '../../base/figures.js';
import { type CsvOptions, csvFormat } from '../../connectors/files/csv.js';
import { listFiles, STANDARD_INPUT, statOf } from '../../connectors/files/list-files.js';
import { distinctFiles } from '../../connectors/files/resume/distinct-files.js';
import { fieldsOf, usualTypeOf } from '../../connectors/paimon/columns.js';
import type { Schema } from '../../connectors/paimon/format/schema.js';
import { paimon } from '../../connectors/paimon/handle.js';
import { wasKept } from '../../connectors/paimon/stored/checkpoint-labels.js';
import type { PaimonColumns, PaimonColumnType } from '../../connectors/paimon/types.js';
import { type App, start } from '../../runtime/start.js';
import { EXIT } from '../exit-codes.js';
import { runOptionsOf } from '../flags.js';
import { report, say, warn } from '../print.js';
import { showProgress } from '../run/progress-bar.js';
import { stopRequested } from '../run/signals.js';
import { inTermsOfFlags } from './import/advice.js';
import { type Input, importJob } from './import-job.js';
import { openTable, optionsOf, type TableFlags } from './open.js';
import { warnOfOversized } from './oversized.js';
import { typeText } from './type-text.js';

interface ImportFlags extends TableFlags, CsvOptions, Record<string, unknown> {
  readonly columns?: PaimonColumns;
  readonly key?: readonly string[];
  readonly partitionBy?: readonly string[];
  readonly format?: Input['format'];
  readonly ignoreUnknown?: boolean;
}

const READING_FLAGS = ['separator', 'quote', 'decimal', 'dateOrder', 'zone', 'encoding'] as const;

export async function importFiles(dir: string, patterns: readonly string[], flags: ImportFlags): Promise<void> {
  let app: App | undefined;
  const abort = new AbortController();
  // The job's only checkpoint is noted on this thread, before any worker is told to commit it.
  const mayHaveCommitted = (): boolean => app?.status().lastCheckpoint !== undefined;
  void stopRequested().then((signal) => {
    if (mayHaveCommitted()) {
      say('All the records have been read, so their commit goes ahead.');
      return abort.abort();
    }
    // To stop the job would be to take a checkpoint, and so to commit what has been read.
    say('Stopped. Nothing was committed.');
    process.exit(EXIT[signal]);
  });

  const startedAt = performance.now();
  try {
    app = await startImport(dir, patterns, flags);
    await showProgress(app.done, app.status);
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const outcome = mayHaveCommitted()
      ? 'The commit may have happened. Look at the table before you import again.'
      : 'Nothing was committed.';
    const left = app && flags.columns ? ' The table stays, so other --columns need a new folder.' : '';
    const { record, position } = error.place;
    throw new MillraceError(`${inTermsOfFlags(error.problem)}\n${outcome}${left}`, { record, position });
  }
  const { recordsIn: records, warnings } = app.status();
  for (const warning of warnings) warn(warning);
  const compacted = await tidy(dir, flags, abort.signal);
  const seconds = Number(((performance.now() - startedAt) / 1000).toFixed(3));
  const merged = compacted > 0 ? `, and compacted ${counted(compacted, 'file')}` : '';
  const sentence = `Imported ${counted(records, 'record')} in ${timeSpan(seconds)}${merged}.`;
  report(flags, { records, compacted, seconds }, sentence);
}

/** All that can be checked without the table is checked before that is created. */
async function startImport(dir: string, patterns: readonly string[], flags: ImportFlags): Promise<App> {
  const { columns, key, partitionBy = [], ignoreUnknown: ignoresUnknown = false } = flags;
  const options = optionsOf(flags);
  const reading: CsvOptions = Object.fromEntries(
    READING_FLAGS.flatMap((name) => (name in flags ? [[name, flags[name]]] : [])),
  );
  csvFormat({ any: 'string' }, reading);
  const inputs = await inputsOf(patterns, flags.format);
  if (inputs.every(({ format }) => format !== 'csv')) {
    refuseCsvFlags('--separator and --decimal', reading.separator ?? reading.decimal);
    refuseCsvFlags('--quote and --no-quote', reading.quote);
  }
  await (columns && key ? paimon(dir, { columns, key, partitionBy, options }) : paimon(dir, { options })).create();
  const table = await openTable(dir, flags);
  checkSameTypes(table.schema, columns ?? {});
  if (await wasKept(table)) {
    warn(
      "A job's table is kept in this one. While that job runs or resumes, it does not see these rows, and may replace them.",
    );
  }
  const params = { dir, options, inputs, reading, columns: table.schema.columns, ignoresUnknown };
  return start(importJob, { ...runOptionsOf(flags), checkpoint: false, restart: false, params });
}

function refuseCsvFlags(names: string, value: unknown): void {
  if (value === undefined) return;
  throw new MillraceError(
    `${names} are for CSV, and the input is read as JSON Lines. Add --format csv, or leave them out.`,
  );
}

/** A program may declare a type of another size than the stored one. Here that would seem to change the table. */
function checkSameTypes(schema: Schema, columns: PaimonColumns): void {
  const stored = (name: string, type: PaimonColumnType): string => JSON.stringify(fieldsOf({ [name]: type }));
  for (const [name, type] of Object.entries(columns)) {
    const usual = usualTypeOf(schema.column(name, '--columns'));
    if (stored(name, type) === stored(name, usual)) continue;
    throw new MillraceError(
      `The table exists, and its column ${show(name)} is ${show(typeText(usual))}, not ${show(typeText(type))}. Leave out --columns and ` +
        '--key, or import into a new folder.',
    );
  }
}

/** A file that is named twice is read at its last place, since the later of two records is the newer. */
async function inputsOf(patterns: readonly string[], format: Input['format'] | undefined): Promise<Input[]> {
  const paths = patterns.flatMap(listFiles);
  if (paths.indexOf(STANDARD_INPUT) !== paths.lastIndexOf(STANDARD_INPUT)) {
    throw new MillraceError('Standard input can be read only once. Give - once.');
  }
  const { files, others } = await distinctFiles(paths.toReversed(), { signal: new AbortController().signal });
  const places = new Map(paths.map((path, place) => [path, place]));
  const distinct = [...files.map(({ name }) => name), ...others].sort((a, b) => places.get(a)! - places.get(b)!);
  return distinct.map((path) => {
    const stats = path === STANDARD_INPUT ? undefined : statOf(path);
    const sizeBytes = stats?.isFile() ? stats.size : undefined;
    return { path, sizeBytes, format: format ?? (/\.[ct]sv(\.gz)?$/i.test(path) ? 'csv' : 'jsonl') };
  });
}

/** Compacts the table. It never fails the import, which is committed: whoever then tried again would write each record twice. */
async function tidy(dir: string, flags: ImportFlags, signal: AbortSignal): Promise<number> {
  let compacted = 0;
  try {
    const table = await openTable(dir, flags, signal);
    if (!table.schema.options.flag('write-only')) {
      compacted = await paimon(dir, { options: optionsOf(flags) }).compact({ signal });
    }
    warnOfOversized(table, await table.latest());
  } catch (error) {
    const why = signal.aborted ? '' : ` ${(error as Error).message}`;
    warn(`The records are committed, but the table was not compacted.${why} Run \`millrace table compact\`.`);
  }
  return compacted;
}
