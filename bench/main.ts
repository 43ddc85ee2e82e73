/** The benchmark command. It lists the catalogue, or hands its arguments to the benchmark that they name. */
import { execSync } from 'node:child_process';
import { SUITES, WORKLOADS } from './catalog.js';

const CATALOG = `usage: npm run -s bench -- NAME [ARGUMENT...]

A workload runs one job, and prints its result as a line of JSON:
  ${WORKLOADS.map(({ name }) => name).join(', ')}

The suites measure:
${SUITES.map(({ name, measures }) => `  ${name.padEnd(12)}${measures}`).join('\n')}

NAME --help lists the arguments of each.`;

const [first = '--help'] = process.argv.slice(2);
const suite = SUITES.find(({ name }) => name === first);

if (first === '--help') {
  console.log(CATALOG);
} else if (suite !== undefined) {
  process.argv.splice(2, 1);
  if (suite.buildsFirst && !process.argv.includes('--help')) execSync('npm run -s build', { stdio: 'inherit' });
  await import(`./${suite.name}/main.js`);
} else if (first.startsWith('-') || WORKLOADS.some(({ name }) => name === first)) {
  // A workload's flags may come before its name.
  await import('./workloads/main.js');
} else {
  console.error(`There is no benchmark '${first}'.\n\n${CATALOG}`);
  process.exitCode = 2;
}
