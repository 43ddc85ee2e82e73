/** Runs the stages of a script in turn. */

import { readFile } from 'node:fs/promises';
import { MillraceError } from '../../base/errors.js';
import { statOf } from '../../connectors/files/list-files.js';
import { refuse, type SqlText } from '../../sql/errors.js';
import plainJob from '../../sql/script/job.js';
import { loadedLake } from '../../sql/script/lake.js';
import { placedAt } from '../../sql/script/options.js';
import { type InsertStage, mainStageOf, type SelectStage, type Stage, stagesOf } from '../../sql/script/stages.js';
import type { Pair } from '../arguments.js';
import { writeOut } from '../output.js';
import { printable, say } from '../print.js';
import { type JobFlags, type LoadedJob, runJob } from '../run/run.js';
import { showResult } from './result.js';

/** The flags that tie a job to its checkpoints. Only one of a script's jobs gets them. */
const RESUMING_FLAGS = ['dir', 'checkpointStorage', 'from', 'fromCheckpoint', 'discard', 'standby'];
/** Rows appear once a checkpoint has them, and someone is waiting to see them. */
const QUERY_CHECKPOINT = '250ms';
/** Until the input ends, these only save work after a worker's failure. */
const BATCH_CHECKPOINT = '30s';
const MOST_SCRIPT_BYTES = 4 * 2 ** 20;

interface SqlFlags extends JobFlags {
  readonly rows?: number;
  readonly changes?: boolean;
}

export async function runScript(
  argument: string,
  { rows = 100, changes, param = [], ...flags }: SqlFlags,
): Promise<void> {
  const view = changes ? 'changes' : process.stdout.isTTY ? 'table' : 'lines';
  const isResumable = RESUMING_FLAGS.some((name) => flags[name] !== undefined);
  // What fails outside a job is reported as a job that could not start.
  const fail = (error: unknown): Promise<unknown> => runJob(() => Promise.reject(error), flags);
  try {
    const isPath = /^\S+$|\.sql$/i.test(argument) || statOf(argument)?.isFile();
    const source = isPath ? await readScript(argument) : { text: argument };
    const stages = await stagesOf(source, { variables: Object.fromEntries(param), view, isResumable });
    for (const stage of stages) {
      if (stage.kind !== 'insert' && stage.kind !== 'select') {
        await perform(stage, flags.json);
        continue;
      }
      const own = Object.entries(flags).filter(
        ([name]) => stage === mainStageOf(stages) || !RESUMING_FLAGS.includes(name),
      );
      if (stage.kind === 'insert') await stage.prepare();
      const attend = stage.kind === 'select' ? showResult(stage, view === 'table' ? rows : undefined) : undefined;
      const state = await runJob(
        async () => ({ job: scriptJob(), params: stage.params, reword: inTermsOfSql, rewordAdvice, attend }),
        {
          ...defaultFlagsOf(stage),
          ...Object.fromEntries(own),
        },
      );
      if (state !== 'finished') return;
    }
  } catch (error) {
    await fail(inTermsOfSql(error));
  }
}

/**
 * The job that runs a script's INSERT statements, for a command that starts it elsewhere. The statements before them
 * run here and now. `flags` are those that the script sets.
 */
export async function jobOfScript(
  path: string,
  variables: readonly Pair[] = [],
): Promise<LoadedJob & { flags: Record<string, unknown> }> {
  const source = await readScript(path);
  const stages = await stagesOf(source, { variables: Object.fromEntries(variables), view: 'lines', isResumable: true });
  const last = stages.at(-1);
  const stray = stages.find(({ kind }) => kind === 'select') ?? last;
  if (last?.kind !== 'insert' || stray !== last) {
    refuse(
      stray?.at ?? { source, offset: 0 },
      'A script that is submitted ends with its INSERT statements, and has no SELECT. Run the others with `millrace sql`.',
    );
  }
  for (const stage of stages) if (stage.kind !== 'insert' && stage.kind !== 'select') await perform(stage, false);
  await last.prepare();
  return { job: scriptJob(), params: last.params, reword: inTermsOfSql, flags: defaultFlagsOf(last) };
}

function scriptJob(): typeof plainJob {
  return loadedLake()?.job ?? plainJob;
}

function rewordAdvice(text: string): string {
  return text
    .replace(/(?<=[Rr]aise )(?:the source's )?`disorder`/g, "the interval of the table's WATERMARK")
    .replaceAll(', or read them from `flow.rejects`', '')
    .replace(
      /Check the `time` option, or mend the record\..*(?:\n.*flow\.rejects.*)?/,
      'Mend the row, or give the WATERMARK a column that is never NULL.',
    );
}

/** The engine advises those who write a job in TypeScript. */
function inTermsOfSql(error: unknown): unknown {
  if (!(error instanceof MillraceError)) return error;
  const isWriting = error.place.step?.startsWith('into-');
  const skipping =
    "To skip rows that cannot be read, set 'csv.ignore-parse-errors' or 'json.ignore-parse-errors' to 'true'.";
  const problem = rewordAdvice(error.problem)
    .replace(/\n.*send flow\.rejects to a sink\./, isWriting ? '' : `\n${skipping}`)
    .replace(/\bquote: (true|false)/g, (_, quotes) => `'csv.disable-quote-character' = '${quotes === 'false'}'`)
    .replace(', or read flow.rejects', '')
    .replace('Set nullAs.', "Set 'csv.null-literal'.")
    .replace('header: false', "'csv.header' = 'false'")
    .replace(/\bescape: '\\+'/, "'csv.escape-character' = '\\'")
    .replace(/\bencoding: '/, "'encoding' = '");
  return problem === error.problem ? error : new MillraceError(problem, error.place);
}

async function readScript(path: string): Promise<SqlText> {
  const stats = statOf(path);
  if (stats === undefined || stats.isDirectory()) {
    throw new MillraceError(`There is no file ${path}. Give the path of a script, or a whole query in quotes.`);
  }
  const advice = `To query it, write "SELECT * FROM '${path}'".`;
  if (/\.(?:[ct]sv|jsonl?|ndjson|parquet|gz)$/i.test(path)) throw new MillraceError(`${path} is no script. ${advice}`);
  if (stats.size > MOST_SCRIPT_BYTES)
    throw new MillraceError(`${path} is over the limit of ${MOST_SCRIPT_BYTES / 2 ** 20} MiB for a script. ${advice}`);
  return { text: (await readFile(path, 'utf8')).replace(/^\ufeff/, ''), name: path };
}

async function perform(stage: Exclude<Stage, InsertStage | SelectStage>, isJson: boolean | undefined): Promise<void> {
  if (stage.kind === 'explain') return writeOut(`${printable(stage.text.trimEnd())}\n`);
  const outcome = await stage.run().catch((error) => Promise.reject(placedAt(stage.at, error)));
  if (outcome !== undefined) say(isJson ? JSON.stringify({ message: outcome }) : outcome);
}

function defaultFlagsOf(stage: InsertStage | SelectStage): Record<string, unknown> {
  const { checkpoint, workers } = stage.settings;
  if (stage.kind === 'insert') return { checkpoint, workers };
  // One worker keeps the rows in the order of their file, so that LIMIT gives its first ones.
  const { query, limit } = stage.selection;
  return {
    checkpoint: checkpoint ?? (stage.showsEarly ? QUERY_CHECKPOINT : BATCH_CHECKPOINT),
    workers: workers ?? (query.isAppendOnly && limit < Infinity ? 1 : undefined),
  };
}
