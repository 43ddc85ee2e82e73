/** Measures parts of the engine alone. A wrong result fails the run. */
import { Bench } from 'tinybench';
import { oneOf, parsedOrExit } from '../flags.js';
import { addCacheTasks } from './cache.js';
import { addCodecTasks } from './codec.js';
import { addRingTasks } from './ring.js';
import { addSketchTasks } from './sketches.js';
import { BATCH_RECORDS } from './task.js';

const GROUPS = new Map([
  ['codec', addCodecTasks],
  ['ring', addRingTasks],
  ['cache', addCacheTasks],
  ['sketches', addSketchTasks],
]);

const NAMES = [...GROUPS.keys()];
const USAGE = `usage: npm run -s bench -- micro [${NAMES.join('|')}]...`;

const asked = parsedOrExit(USAGE, () => process.argv.slice(2).map((name) => oneOf(NAMES, name)));

function printRow(name: string, figures: string[]): void {
  console.log(name.padEnd(52) + figures.map((figure) => figure.padStart(9)).join(''));
}

printRow('ns per record', ['median', 'mean']);
for (const [name, addTasks] of GROUPS) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const bench = new Bench({ time: 200, warmupTime: 100, throws: true });
  addTasks(bench);
  for (const { name, result } of bench.runSync()) {
    if (result.state !== 'completed') throw new Error(`${name} did not complete.`);
    const { p50, mean } = result.latency;
    printRow(
      name,
      [p50, mean].map((batchMs) => ((batchMs * 1e6) / BATCH_RECORDS).toFixed(1)),
    );
  }
}
