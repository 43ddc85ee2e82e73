/** Jobs that read a file and write one, through `millrace run` and in DuckDB. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { JobProcess, ROOT } from '../../tests/harness/job-process.js';
import { scratchFolder } from '../engines/scratch.js';
import { figure, median } from '../figures.js';
import type { DuckDb } from '../files/duckdb.js';
import { FILE_JOBS, type FileJob, SHAPES, THREADS } from '../files/shapes.js';
import { code, each, geometricMean, type Named, type Section, times, type Verdict } from './findings.js';
import type { Runner } from './runner.js';

async function runMillrace({ name, ...job }: FileJob, input: string, out: string): Promise<void> {
  const params = Object.entries({ ...job, input, out }).flatMap(([key, value]) => ['--param', `${key}=${value}`]);
  const file = join(ROOT, 'bench/files', job.from === 'parquet' ? 'from-parquet.ts' : 'from-text.ts');
  const run = [join(ROOT, 'dist/cli/main.js'), 'run', file, '--workers', String(THREADS)];
  await new JobProcess([process.execPath, ...process.execArgv, ...run, ...params]).succeeded(name);
}

/** The median seconds of Millrace and of DuckDB, which take turns. It throws if their results differ. */
async function secondsOf(runner: Runner, duckDb: DuckDb, job: FileJob, rows: number): Promise<[number, number]> {
  const input = await duckDb.inputOf(job, rows);
  const timed = async (engine: string, run: (out: string) => Promise<void>) => {
    const out = scratchFolder();
    const startedAt = performance.now();
    await run(out);
    const seconds = Math.round(performance.now() - startedAt) / 1000;
    const digest = await duckDb.digestOf(job, out);
    rmSync(out, { recursive: true });
    runner.log({ engine, workload: job.name, rows, seconds });
    return { seconds, digest };
  };
  const [own, other]: [number[], number[]] = [[], []];
  for (let run = 0; run < runner.options.runs; run++) {
    const found = await timed('millrace', (out) => runMillrace(job, input, out));
    const expected = await timed('duckdb', (out) => duckDb.run(job, input, out));
    if (found.digest !== expected.digest) {
      throw new Error(`${job.name} wrote ${found.digest}, but DuckDB wrote ${expected.digest}.`);
    }
    own.push(found.seconds);
    other.push(expected.seconds);
  }
  return [median(own), median(other)];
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
  const duckDb = await (await import('../files/duckdb.js')).DuckDb.open(scratchFolder());
  const rows: string[][] = [];
  const speeds: Named[] = [];
  for (const job of runner.chosen(FILE_JOBS)) {
    const shape = SHAPES[job.shape];
    const count = Math.ceil(shape.rows * runner.options.scale);
    const [own, other] = await secondsOf(runner, duckDb, job, count);
    const size = [count.toLocaleString('en'), String(Object.keys(shape.columns).length)];
    rows.push([code(job.name), ...size, figure(own), figure(other), times(other / own)]);
    if (job.shape === 'orders') speeds.push({ name: job.name, value: other / own });
  }
  return {
    title: "Files: Millrace's whole process against DuckDB's query, on two threads each",
    heads: ['Job', 'Rows', 'Columns', 'Millrace, seconds', 'DuckDB, seconds', 'Speed'],
    rows,
    verdicts: verdictsOn(speeds),
  };
};
