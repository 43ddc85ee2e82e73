import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { OUTPUTS, type Totals } from './rules.js';
import { OUT_DIR } from './site.js';

/** Adds the committed files to `totals` and removes them. One that is committed again so counts twice. */
export function foldCommitted(root: string, totals: Totals): void {
  for (const output of OUTPUTS) {
    const dir = join(root, OUT_DIR, output);
    if (!existsSync(dir)) continue;
    for (const name of readdirSync(dir).filter((name) => name.endsWith('.jsonl'))) {
      const lines = readFileSync(join(dir, name), 'utf8').trimEnd().split('\n');
      for (const line of lines) totals[output].add((JSON.parse(line) as { digest: number }).digest);
      rmSync(join(dir, name));
    }
  }
}
