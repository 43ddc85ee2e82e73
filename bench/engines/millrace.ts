/** Runs a job as a deployed program does: compiled beforehand, in a process that holds nothing else. */
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { JobProcess, ROOT } from '../../tests/harness/job-process.js';
import { measure } from './measure.js';
import { scratchFolder } from './scratch.js';
import type { Result, Trial } from './trial.js';

let compiled: string | undefined;

function compile(): string {
  const outdir = scratchFolder();
  buildSync({ absWorkingDir: ROOT, entryPoints: ['bench/**/*.ts'], outbase: 'bench', outdir, target: 'node20' });
  writeFileSync(join(outdir, 'package.json'), JSON.stringify({ type: 'module' }));
  mkdirSync(join(outdir, 'node_modules'));
  symlinkSync(ROOT, join(outdir, 'node_modules/millrace'), 'junction');
  return outdir;
}

type Jobs = 'workloads' | 'nexmark';

/** The job is the workload's module in `jobs`. Node's own flags, such as `--cpu-prof`, are passed on. */
function commandOf(program: string, trial: Trial, jobs: Jobs, folder: string): string[] {
  compiled ??= compile();
  const node = [process.execPath, ...process.execArgv, join(compiled, `engines/${program}.js`)];
  return [...node, `../${jobs}/${trial.module ?? trial.workload}.js`, folder, JSON.stringify(trial)];
}

export function runMillrace(trial: Trial, jobs: Jobs = 'workloads'): Promise<Result> {
  const backend = trial.backend ?? 'lmdb';
  return measure({ ...trial, backend }, (folder) => commandOf('millrace-program', trial, jobs, folder));
}

/** Measures a workload's live state in MiB, in a run of its own that is not timed. */
export async function liveStateMb(trial: Trial): Promise<number> {
  const folder = scratchFolder();
  try {
    const job = new JobProcess(commandOf('live-state-program', trial, 'workloads', folder));
    const { stdout } = await job.succeeded(`The measurement of the state of ${trial.workload}`);
    return Number((Number(/^\d+$/m.exec(stdout)![0]) / 2 ** 20).toFixed(2));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
