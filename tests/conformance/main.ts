/** Prints one `{id, outputs}` line for each case of a file. A case that throws has no line, and fails the run. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

interface Suite {
  /** With `restores`, the job crashes and is restored after every step of the case. */
  runCase(scenario: never, options: { restores: boolean; seed: number }): Promise<unknown>;
}

/** Each format of cases has a runner, which is loaded only if it is chosen. */
const SUITES = new Map<string, () => Promise<Suite>>([
  ['operators', () => import('./run-case.js')],
  ['sql', () => import('./sql/run-case.js')],
  ['patterns', () => import('./patterns/run-case.js')],
]);

const { values, positionals } = parseArgs({
  options: { restore: { type: 'boolean' }, suite: { type: 'string', default: 'operators' } },
  allowPositionals: true,
});
const load = SUITES.get(values.suite);
if (positionals.length !== 1 || load === undefined) {
  console.error(`Usage: npm run -s conformance -- CASES [--suite ${[...SUITES.keys()].join('|')}] [--restore]`);
  process.exit(2);
}
const { runCase } = await load();

// npm runs a script in the package's folder, and says in INIT_CWD where it was called.
const text = readFileSync(resolve(process.env.INIT_CWD ?? '.', positionals[0]!), 'utf8');
const lines = text.split('\n').filter((line) => line.trim() !== '');
for (const [index, line] of lines.entries()) {
  const scenario = JSON.parse(line) as { id: string };
  try {
    const outputs = await runCase(scenario as never, { restores: values.restore === true, seed: index + 1 });
    console.log(JSON.stringify({ id: scenario.id, outputs }));
  } catch (error) {
    console.error(`${scenario.id}:`, error);
    process.exitCode = 1;
  }
}
