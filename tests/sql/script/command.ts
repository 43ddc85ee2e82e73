import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, MAIN, ROOT, rows } from '../../harness/child.js';

/** `millrace sql`, on one worker unless `args` say otherwise. */
export function sql(cwd: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): Child {
  return new Child(cwd, [process.execPath, MAIN, 'sql', '--workers', '1', ...args], env);
}

export async function resultOf(cwd: string, ...args: string[]): Promise<Record<string, unknown>[]> {
  return rows((await sql(cwd, args).succeeded()).stdout);
}

/** The scripts of the manual, by the file name in each one's first line. */
export function samplesOf(path = 'docs/sql-scripts.md'): Record<string, string> {
  const page = readFileSync(join(ROOT, path), 'utf8');
  return Object.fromEntries(
    [...page.matchAll(/^```sql\n(-- (\S+)\n[\s\S]*?)^```/gm)].map(([, text, name]) => [name, text]),
  );
}
