import { availableParallelism } from 'node:os';
import { type RunOptions, start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { oneOf, parsedOrExit } from '../flags.js';
import { readTotals } from '../harness.js';
import { watchAnonymousMemory } from './anonymous.js';
import list from './list.js';
import month from './month.js';

const USAGE = 'usage: npm run -s bench -- memory month|list EVENTS MEMORY';

const { name, events, memory } = parsedOrExit(USAGE, () => {
  const [job = '', size, memory] = process.argv.slice(2);
  const name = oneOf(['month', 'list'], job);
  const events = Number(size);
  if (!Number.isInteger(events) || events < 1) throw new Error('EVENTS is a whole number from 1 up.');
  if (memory === undefined) throw new Error('MEMORY is missing.');
  return { name, events, memory };
});

const out = scratchFolder();
const params = { events, parallelism: availableParallelism(), input: '', out, isUncombined: false };
const peakAnonymousMb = watchAnonymousMemory();
const app = await start({ month, list }[name], { memory: memory as RunOptions['memory'], params });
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
