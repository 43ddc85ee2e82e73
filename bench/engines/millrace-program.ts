/** The measured process: starts one job, waits for its end, and prints a report. */
import { readFileSync } from 'node:fs';
import { type RunOptions, start } from 'millrace';
import { readParts, readTotals } from '../harness.js';
import { merged } from '../latency/histogram.js';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import { loadTrial } from './loaded-trial.js';
import type { Report } from './trial.js';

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

const { job, trial, dir, params } = await loadTrial();
const { parallelism, checkpointMs } = trial;
const { out } = params;

const peakAnonymousMb = watchAnonymousMemory();
const app = await start(job, {
  dir,
  workers: parallelism,
  checkpoint:
    checkpointMs === 0 ? false : { every: `${checkpointMs}ms`, ...(trial.isUnaligned && { alignment: 'unaligned' }) },
  memory: trial.memory as RunOptions['memory'],
  stateStore: await storeOf(trial.backend),
  params,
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
