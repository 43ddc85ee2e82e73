/** The soak: one job under load for a long time, through faults. It needs Linux and a built `dist/`. */
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { figure } from '../../../bench/figures.js';
import { parsedOrExit, positiveNumber, TEXT, wholeNumber } from '../../../bench/flags.js';
import { judgeFlatness, RULE } from './flatness.js';
import { modelOf } from './model.js';
import { OUTPUTS } from './rules.js';
import type { Site } from './site.js';
import { soak } from './soak.js';

/** A shorter run may have too few samples to be judged flat, and says so. A longer one fails for that. */
const JUDGED_MINUTES = 5;

const USAGE = `usage: npm run -s chaos:soak -- [--minutes 30] [--kill-every 240] [--rate 20000] [--seed S]

Kills the job about every --kill-every seconds, and at least once. The seed fixes the input and the faults' moments.
${RULE}
A run of less than ${JUDGED_MINUTES} minutes may pass with too few.`;

const { minutes, killEveryMs, rate, seed } = parsedOrExit(USAGE, () => {
  const { values } = parseArgs({ options: { minutes: TEXT, 'kill-every': TEXT, rate: TEXT, seed: TEXT } });
  return {
    minutes: positiveNumber('minutes', values.minutes ?? 30),
    killEveryMs: positiveNumber('kill-every', values['kill-every'] ?? 240) * 1000,
    rate: wholeNumber('rate', values.rate ?? 20_000),
    seed: wholeNumber('seed', values.seed ?? randomInt(1e9), 0),
  };
});

async function problemsOf(site: Site): Promise<string[]> {
  const { totals, lives, spilled } = await soak(site, killEveryMs);
  const reachedRate = (site.events * 1000) / (Date.now() - site.startedAt);
  console.log(
    `\n${lives.length} lives, ${figure(reachedRate)} events a second. Spilled: ${[...spilled].join(', ')}.\n`,
  );
  const { problems, unjudged } = judgeFlatness(lives);
  console.log(`\n${RULE}`);
  for (const name of unjudged) console.log(`NOT JUDGED, for too few samples: ${name}.`);
  if (unjudged.length > 0 && minutes >= JUDGED_MINUTES) problems.push('The lives were too short to be judged.');
  if (spilled.size === 0) problems.push('No state spilled.');

  const model = modelOf(site);
  console.log();
  for (const output of OUTPUTS) {
    const [found, expected] = [`${totals[output]}`, `${model[output]}`];
    console.log(`${output}: ${found}`);
    if (found !== expected) problems.push(`Wrong: ${output} has ${found}, but a plain loop gives ${expected}.`);
  }
  return problems;
}

const root = mkdtempSync(join(tmpdir(), 'millrace-soak-'));
const events = Math.ceil(minutes * 60 * rate);
console.log(`Seed ${seed}. ${events} events, in ${root}`);
const problems = await problemsOf({ root, seed, events, rate, startedAt: Date.now() }).catch((error: Error) => [
  error.message,
]);
if (problems.length === 0) {
  rmSync(root, { recursive: true });
  console.log('\nPassed: every output equals that of a plain loop.');
} else {
  console.error([`\nFAILED with --seed ${seed}. The job's files are kept in ${root}`, ...problems].join('\n'));
  process.exitCode = 1;
}
