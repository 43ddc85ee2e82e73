/** Runs a random job for each seed, clean and with chaos. Both runs must finish, and commit the same records. */
import { parseArgs } from 'node:util';
import { describe, onCluster, scenarioOf } from './scenario.js';
import { trial } from './trial.js';
import { Watchdog } from './watchdog.js';

const SEED_LIMIT_MS = 60_000;
const SEEDS_PER_LINE = 1000;
/** Ends the search for a `--matching` that nothing matches. */
const MAX_SKIPS = 1000;

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '10000' },
    first: { type: 'string', default: '1' },
    cluster: { type: 'boolean' },
    matching: { type: 'string', default: '' },
    'max-failures': { type: 'string', default: '10' },
  },
});
const [seeds, first, maxFailures] = [Number(values.seeds), Number(values.first), Number(values['max-failures'])];
if (!Number.isSafeInteger(seeds) || seeds < 1 || !Number.isSafeInteger(first) || !(maxFailures >= 1)) {
  console.error(
    'Usage: npm run chaos:simulated -- [--seeds N] [--first SEED] [--cluster] [--matching PATTERN] [--max-failures N]',
  );
  process.exit(2);
}

const watchdog = new Watchdog(SEED_LIMIT_MS);
const covered = new Map<string, number>();
const failed: number[] = [];
const startedAt = performance.now();
let records = 0;
let done = 0;
/** Only the seeds whose description matches this are run, and count. */
const wanted = new RegExp(values.matching, 's');
for (let seed = first; done < seeds && failed.length < maxFailures && seed < first + seeds * MAX_SKIPS; seed++) {
  const scenario = values.cluster ? onCluster(scenarioOf(seed), seed) : scenarioOf(seed);
  if (!wanted.test(describe(scenario).join('\n'))) continue;
  done++;
  watchdog.arm([`Seed ${seed} did not finish in ${SEED_LIMIT_MS / 1000} s:`, ...describe(scenario)].join('\n'));
  const outcome = await trial(scenario);
  if (outcome.kind === 'failed') {
    failed.push(seed);
    console.error(
      `Seed ${seed} failed. Replay it with --first ${seed} --seeds 1${values.cluster ? ' --cluster' : ''}\n${outcome.report}\n`,
    );
  } else {
    records += outcome.records;
    for (const feature of outcome.features) covered.set(feature, (covered.get(feature) ?? 0) + 1);
  }
  if (done % SEEDS_PER_LINE === 0 && done < seeds) console.log(`${done} of ${seeds} seeds, ${failed.length} failed`);
}
await watchdog.stop();

const eachMs = Math.round((performance.now() - startedAt) / done);
for (const feature of [...covered.keys()].sort())
  console.log(`${String(covered.get(feature)).padStart(7)}  ${feature}`);
console.log(
  `${done - failed.length} of ${done} seeds gave a clean run's output: ${records} records, ${eachMs} ms a seed.`,
);
if (failed.length > 0) {
  console.error(`Failed seeds: ${failed.join(', ')}`);
  process.exitCode = 1;
}
