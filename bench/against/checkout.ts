/** Makes the folders from which today's benchmarks run on some build of the package. */
import { cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { JobProcess, ROOT } from '../../tests/harness/job-process.js';
import { scratchFolder } from '../engines/scratch.js';
import { callersPath } from '../flags.js';

/** All that the measured processes import, besides the package. */
const PROGRAMS = ['bench', 'examples/monthly-visitors', 'tests/harness'];

/** `name` is a folder with a built checkout, which is left as it is, or else a commit of this repository. */
export async function builtCheckout(name: string): Promise<string> {
  const given = callersPath(name);
  if (existsSync(join(given, 'package.json'))) {
    if (existsSync(join(given, 'dist/index.js'))) return given;
    throw new Error(`${given} is not built. Run npm ci there.`);
  }
  const run = (cwd: string, ...command: string[]) => new JobProcess(command, { cwd }).succeeded(command.join(' '));
  const [folder, archive] = [scratchFolder(), join(scratchFolder(), 'commit.tar')];
  await run(ROOT, 'git', 'archive', '--output', archive, '--end-of-options', name);
  await run(folder, 'tar', '-xf', archive);
  console.error(`Installing and building ${name}.`);
  // The package's `prepare` script builds it.
  await run(folder, 'npm', 'ci', '--include=dev', '--prefer-offline', '--no-audit', '--no-fund');
  return folder;
}

/** Returns the folder `bench` of a copy of today's benchmarks, in which `millrace` is that checkout. */
export function benchOn(checkout: string): URL {
  const project = scratchFolder();
  for (const path of PROGRAMS) cpSync(join(ROOT, path), join(project, path), { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(checkout, join(project, 'node_modules/millrace'), 'junction');
  return pathToFileURL(join(project, 'bench/'));
}
