/** Prints one `{id, outputs}` line for each case of a file. A case that throws has no line, and fails the run. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Case } from './case.js';
import { runCase } from './run-case.js';

const { values, positionals } = parseArgs({ options: { restore: { type: 'boolean' } }, allowPositionals: true });
if (positionals.length !== 1) {
  console.error('Usage: npm run -s conformance -- CASES [--restore]');
  process.exit(2);
}

// npm runs a script in the package's folder, and says in INIT_CWD where it was called.
const text = readFileSync(resolve(process.env.INIT_CWD ?? '.', positionals[0]!), 'utf8');
const lines = text.split('\n').filter((line) => line.trim() !== '');
for (const [index, line] of lines.entries()) {
  const scenario = JSON.parse(line) as Case;
  try {
    const outputs = await runCase(scenario, { restores: values.restore === true, seed: index + 1 });
    console.log(JSON.stringify({ id: scenario.id, outputs }));
  } catch (error) {
    console.error(`${scenario.id}:`, error);
    process.exitCode = 1;
  }
}
