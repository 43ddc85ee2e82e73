/** Measures jobs from their host's side, and prints a line of JSON for each benchmark. Each checks its job's result. */
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { scratchFolder } from '../engines/scratch.js';
import { textOr } from '../flags.js';
import type { Size } from './figures.js';
import { http } from './http.js';
import { latency } from './latency.js';
import { pushes } from './pushes.js';
import { saturated } from './saturated.js';

const USAGE = `usage: npm run -s bench:embedding -- [NAME]... [--seconds S] [--callers N] [--array N] [--record-ms MS]
  NAME is single, arrays, latency, saturated or http. The default is all of them.`;

function refuse(): never {
  console.error(USAGE);
  process.exit(2);
}

function positive(text: string, isValid: (value: number) => boolean = Number.isFinite): number {
  return Number(text) > 0 && isValid(Number(text)) ? Number(text) : refuse();
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: textOr('10'), callers: textOr('64'), array: textOr('1000'), 'record-ms': textOr('0.05') },
});
const seconds = positive(values.seconds);
const callers = positive(values.callers, Number.isInteger);
const arrayLength = positive(values.array, Number.isInteger);
const recordMs = positive(values['record-ms']);

const benchmarks = new Map<string, (size: Size) => Promise<object>>([
  ['single', (size) => pushes(size, 1)],
  ['arrays', (size) => pushes(size, arrayLength)],
  ['latency', latency],
  ['saturated', (size) => saturated(size, recordMs)],
  ['http', http],
]);
if (!positionals.every((name) => benchmarks.has(name))) refuse();

// A push waits for a sync, so TMPDIR decides which disk is measured.
const scratch = scratchFolder();
for (const name of positionals.length > 0 ? positionals : benchmarks.keys()) {
  const figures = await benchmarks.get(name)!({ dir: mkdtempSync(join(scratch, name)), seconds, callers });
  console.log(JSON.stringify({ benchmark: name, ...figures }));
}
