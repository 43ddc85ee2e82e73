/** Measures jobs from their host's side, and prints a line of JSON for each benchmark. Each checks its job's result. */
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { scratchFolder } from '../engines/scratch.js';
import { oneOf, parsedOrExit, positiveNumber, textOr, wholeNumber } from '../flags.js';
import type { Size } from './figures.js';
import { http } from './http.js';
import { latency } from './latency.js';
import { pushes } from './pushes.js';
import { saturated } from './saturated.js';

const USAGE = `usage: npm run -s bench -- embedding [NAME]... [--seconds S] [--callers N] [--array N] [--record-ms MS]
  NAME is single, arrays, latency, saturated or http. The default is all of them.`;

const NAMES = ['single', 'arrays', 'latency', 'saturated', 'http'] as const;

const { names, seconds, callers, arrayLength, recordMs } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { seconds: textOr('10'), callers: textOr('64'), array: textOr('1000'), 'record-ms': textOr('0.05') },
  });
  return {
    names: positionals.length > 0 ? positionals.map((name) => oneOf(NAMES, name)) : NAMES,
    seconds: positiveNumber('seconds', values.seconds),
    callers: wholeNumber('callers', values.callers),
    arrayLength: wholeNumber('array', values.array),
    recordMs: positiveNumber('record-ms', values['record-ms']),
  };
});

const benchmarks: Record<(typeof NAMES)[number], (size: Size) => Promise<object>> = {
  single: (size) => pushes(size, 1),
  arrays: (size) => pushes(size, arrayLength),
  latency,
  saturated: (size) => saturated(size, recordMs),
  http,
};

// A push waits for a sync, so TMPDIR decides which disk is measured.
const scratch = scratchFolder();
for (const name of names) {
  const figures = await benchmarks[name]({ dir: mkdtempSync(join(scratch, name)), seconds, callers });
  console.log(JSON.stringify({ benchmark: name, ...figures }));
}
