import { fileURLToPath } from 'node:url';
import type { Change } from '../../../src/cli/check/changes.js';
import { Child, MAIN } from '../../harness/child.js';

/** What `millrace check` says of starting a job of `jobs/` in a test's folder: its exit code, and a line for each change. */
export async function checked(
  job: string,
  { root, dir }: { root: string; dir: string },
  params: object,
  ...flags: string[]
): Promise<{ code: number | null; changes: string[]; stderr: string }> {
  const file = fileURLToPath(new URL(`jobs/${job}`, import.meta.url));
  const given = Object.entries({ ...params, root }).flatMap(([name, value]) => ['--param', `${name}=${value}`]);
  const command = [process.execPath, MAIN, 'check', file, '--dir', dir, '--json', ...given, ...flags];
  const { code, stdout, stderr } = await new Child(root, command).ended;
  const changes: Change[] = stdout === '' ? [] : JSON.parse(stdout).deploy.changes;
  return { code, changes: changes.map(({ id, outcome, what }) => `${id} ${outcome}: ${what}`), stderr };
}
