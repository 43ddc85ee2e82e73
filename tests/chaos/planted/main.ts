/** Plants each bug in a copy of the built package, and fails unless a campaign notices. Arguments pick bugs by name. */
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { JobProcess, ROOT } from '../../harness/job-process.js';
import { BUGS, type Bug } from './bugs.js';

const COPIED = ['package.json', 'bench/run.js', 'tests/chaos', 'tests/harness', 'tests/runtime/jobs-on-threads'];

/** Returns how the campaign reported its failure, if it had one. */
async function noticed({ file, right, wrong, kind, matching = '' }: Bug, copy: string): Promise<string | undefined> {
  const parts = readFileSync(join(copy, 'dist', file), 'utf8').split(right);
  if (parts.length !== 2) throw new Error(`${file} does not have ${right} exactly once. Bring bugs.ts up to date.`);
  writeFileSync(join(copy, 'dist', file), parts.join(wrong));
  // Seed 2 starts with a storage that Millrace writes itself.
  const campaign =
    kind === undefined
      ? ['tests/chaos/simulated/main.ts', '--seeds', '200', '--max-failures', '1', '--matching', matching]
      : ['tests/chaos/real/main.ts', '--faults', '60', '--seed', '2', '--kind', kind];
  const options = { cwd: copy, env: { TMPDIR: join(copy, 'kept') } };
  const { stderr } = await new JobProcess([process.execPath, 'bench/run.js', ...campaign], options).ended;
  return /^(?:Seed \d+ (?:failed|did not finish)|FAILED with --seed 2\. (?!These never).*)/m.exec(stderr)?.[0];
}

const wanted = process.argv.slice(2);
for (const bug of BUGS.filter(({ name }) => wanted.length === 0 || wanted.some((part) => name.includes(part)))) {
  const copy = mkdtempSync(join(tmpdir(), 'millrace-planted-'));
  try {
    for (const path of COPIED) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    // The modules run as well before they are bundled.
    cpSync(join(ROOT, 'build'), join(copy, 'dist'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    mkdirSync(join(copy, 'kept'));
    const report = await noticed(bug, copy);
    console.log(report === undefined ? `MISSED  ${bug.name}` : `caught  ${bug.name}: ${report.slice(0, 200)}`);
    if (report === undefined) process.exitCode = 1;
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
