/** The measured process: starts one job, waits for its end, and prints a report. */
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Job, type RunOptions, start } from 'millrace';
import { type Params, readParts, readTotals } from '../harness.js';
import { merged } from '../latency/histogram.js';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import type { Report, Trial } from './trial.js';

async function storeOf(backend: string = 'lmdb'): Promise<RunOptions['stateStore']> {
  if (backend === 'lmdb' || backend === 'memory') return backend;
  const { redisStore } = await import('millrace/redis');
  return redisStore({ url: backend, prefix: 'millrace-bench' });
}

/** Linux lets `maxRSS` start from the parent's size. */
function peakRssKilobytes(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]);
}

const [module, folder, json] = process.argv.slice(2) as [string, string, string];
const trial = JSON.parse(json) as Trial;
const { events, parallelism, checkpointMs, input, isUncombined = false, rate, warmUpEvents } = trial;
const job: Job<unknown, Params> = (await import(module)).default;
const out = join(folder, 'out');
mkdirSync(out);

// A job warns of a param that it does not read.
const given = Object.entries({ input, rate, warmUpEvents }).filter(([, value]) => value !== undefined);
const peakAnonymousMb = watchAnonymousMemory();
const app = await start(job, {
  dir: join(folder, 'state'),
  workers: parallelism,
  checkpoint:
    checkpointMs === 0 ? false : { every: `${checkpointMs}ms`, ...(trial.isUnaligned && { alignment: 'unaligned' }) },
  memory: trial.memory as RunOptions['memory'],
  stateStore: await storeOf(trial.backend),
  params: { events, parallelism, out, isUncombined, ...Object.fromEntries(given) } as Params,
});
const buffersMb = Math.ceil(process.memoryUsage().arrayBuffers / 2 ** 20);
await app.done;
const endedAt = Date.now();

const { results, checksum, startedAt } = readTotals(out);
const histograms = readParts(out).flatMap(({ histogram }) => (histogram ? [histogram] : []));
const { recordsIn, checkpoints, warnings } = app.status();
for (const warning of warnings) console.error(warning);
const report: Report = {
  events: recordsIn,
  seconds: (endedAt - startedAt) / 1000,
  results,
  checksum,
  checkpoints,
  peakRssMb: Math.floor(peakRssKilobytes() / 1024),
  peakAnonymousMb: peakAnonymousMb(),
  buffersMb,
  histogram: histograms.length > 0 ? merged(histograms) : undefined,
};
console.log(JSON.stringify(report));
