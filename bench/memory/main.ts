import { availableParallelism } from 'node:os';
import { type RunOptions, start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { readTotals } from '../harness.js';
import { watchAnonymousMemory } from './anonymous.js';
import list from './list.js';
import month from './month.js';

const [name, size, memory] = process.argv.slice(2);
const chosen = name === 'month' ? month : name === 'list' ? list : undefined;
const events = Number(size);
if (chosen === undefined || !Number.isInteger(events) || events < 1 || memory === undefined) {
  console.error('usage: npm run -s bench:memory -- month|list EVENTS MEMORY');
  process.exit(2);
}

const out = scratchFolder();
const params = { events, parallelism: availableParallelism(), input: '', out, isUncombined: false };
const peakAnonymousMb = watchAnonymousMemory();
const app = await start(chosen, { memory: memory as RunOptions['memory'], params });
await app.done;
const { checksum, startedAt } = readTotals(out);
if (checksum !== events) {
  console.error(`The result is wrong: it accounts for ${checksum} events.`);
  process.exitCode = 1;
}
console.log(
  JSON.stringify({
    job: name,
    events,
    memory,
    peakAnonymousMb: peakAnonymousMb(),
    seconds: (Date.now() - startedAt) / 1000,
  }),
);
