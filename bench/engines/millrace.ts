/** Runs a job as a deployed program does: compiled beforehand, in a process that holds nothing else. */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from '../../tests/harness/job-process.js';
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

/** The job is the workload's module in `jobs`. Node's own flags, such as `--cpu-prof`, are passed on. */
export function runMillrace(trial: Trial, jobs: 'workloads' | 'nexmark' = 'workloads'): Promise<Result> {
  compiled ??= compile();
  const node = [process.execPath, ...process.execArgv, join(compiled, 'engines/millrace-program.js')];
  return measure({ ...trial, backend: trial.backend ?? 'lmdb' }, (folder) => [
    ...node,
    `../${jobs}/${trial.workload}.js`,
    folder,
    JSON.stringify(trial),
  ]);
}
