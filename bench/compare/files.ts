/** Jobs that read a file and write one, through `millrace run`, in DuckDB and in Flink. */

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { JobProcess, ROOT } from '../../tests/harness/job-process.js';
import { warmFile } from '../cache.js';
import { scratchFolder } from '../engines/scratch.js';
import { figure, median } from '../figures.js';
import type { DuckDb } from '../files/duckdb.js';
import { runFlinkFiles, runsInFlink } from '../files/flink.js';
import { FILE_JOBS, type FileJob, SHAPES, THREADS } from '../files/shapes.js';
import { code, each, geometricMean, type Named, type Section, times, type Verdict } from './findings.js';
import type { Runner } from './runner.js';

async function runMillrace({ name, ...job }: FileJob, input: string, out: string): Promise<undefined> {
  const params = Object.entries({ ...job, input, out }).flatMap(([key, value]) => ['--param', `${key}=${value}`]);
  const file = join(ROOT, 'bench/files', job.from === 'parquet' ? 'from-parquet.ts' : 'from-text.ts');
  const run = [join(ROOT, 'dist/cli/main.js'), 'run', file, '--workers', String(THREADS)];
  await new JobProcess([process.execPath, ...process.execArgv, ...run, ...params]).succeeded(name);
}

/** Runs the job once, and resolves with its seconds if it knows them better than a clock around it. */
type Peer = (job: FileJob, input: string, out: string) => Promise<number | undefined>;

/** The median seconds of Millrace and of a peer, which take turns. It throws if their results differ. */
async function secondsOf(
  runner: Runner,
  duckDb: DuckDb,
  job: FileJob,
  [name, peer]: [string, Peer],
): Promise<[number, number]> {
  const rows = rowsOf(runner, job);
  const input = await duckDb.inputOf(job, rows);
  const timed = async (engine: string, run: Peer) => {
    const out = scratchFolder();
    await warmFile(input);
    const startedAt = performance.now();
    const seconds = (await run(job, input, out)) ?? Math.round(performance.now() - startedAt) / 1000;
    const digest = await duckDb.digestOf(job, out);
    rmSync(out, { recursive: true });
    runner.log({ engine, workload: job.name, rows, seconds });
    return { seconds, digest };
  };
  const [own, other]: [number[], number[]] = [[], []];
  for (let run = 0; run < runner.options.runs; run++) {
    const found = await timed('millrace', runMillrace);
    const expected = await timed(name.toLowerCase(), peer);
    if (found.digest !== expected.digest) {
      throw new Error(`${job.name} wrote ${found.digest}, but ${name} wrote ${expected.digest}.`);
    }
    own.push(found.seconds);
    other.push(expected.seconds);
  }
  return [median(own), median(other)];
}

function rowsOf(runner: Runner, { shape }: FileJob): number {
  return Math.ceil(SHAPES[shape].rows * runner.options.scale);
}

async function compared(runner: Runner, jobs: readonly FileJob[], name: string, peerOf: (duckDb: DuckDb) => Peer) {
  const duckDb = await (await import('../files/duckdb.js')).DuckDb.open(scratchFolder());
  const rows: string[][] = [];
  const speeds: Named[] = [];
  for (const job of runner.chosen(jobs)) {
    const [own, other] = await secondsOf(runner, duckDb, job, [name, peerOf(duckDb)]);
    const size = [rowsOf(runner, job).toLocaleString('en'), String(Object.keys(SHAPES[job.shape].columns).length)];
    rows.push([code(job.name), ...size, figure(own), figure(other), times(other / own)]);
    if (job.shape === 'orders') speeds.push({ name: job.name, value: other / own });
  }
  return { heads: ['Job', 'Rows', 'Columns', 'Millrace, seconds', `${name}, seconds`, 'Speed'], rows, speeds };
}

function verdictsOn(speeds: readonly Named[]): Verdict[] {
  if (speeds.length === 0) return [];
  const mean = geometricMean(speeds.map(({ value }) => value));
  return [
    { target: "a geometric mean of half DuckDB's speed on orders", found: times(mean), isMet: mean >= 1 / 2 },
    each('none of those jobs under a tenth', speeds, (speed) => speed >= 1 / 10, times),
  ];
}

export const files: Section = async (runner) => {
  const { speeds, ...table } = await compared(
    runner,
    FILE_JOBS,
    'DuckDB',
    (duckDb) =>
      async (...args) =>
        void (await duckDb.run(...args)),
  );
  const title = "Files: Millrace's whole process against DuckDB's query, on two threads each";
  return { title, ...table, verdicts: verdictsOn(speeds) };
};

export const flinkFiles: Section = async (runner) => {
  const { speeds, ...table } = await compared(runner, FILE_JOBS.filter(runsInFlink), 'Flink', () => runFlinkFiles);
  const title = "Files: Millrace's whole process against Flink's job, on two threads each";
  return { title, ...table, verdicts: [each("twice Flink's speed on orders", speeds, (speed) => speed >= 2, times)] };
};
