import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Job } from 'millrace';
import type { Params } from '../harness.js';
import type { Trial } from './trial.js';

/** Reads the arguments that `millrace.ts` gives to a program, and loads the job that they name. */
export async function loadTrial(): Promise<{ job: Job<unknown, Params>; trial: Trial; dir: string; params: Params }> {
  const [module, folder, json] = process.argv.slice(2) as [string, string, string];
  const trial = JSON.parse(json) as Trial;
  const { events, parallelism, input, isUncombined = false, rate, warmUpEvents, keyFactor, timeFactor } = trial;
  const out = join(folder, 'out');
  mkdirSync(out);
  // A job warns of a param that it does not read.
  const workload = trial.module && trial.workload;
  const optional = { workload, input, rate, warmUpEvents, keyFactor, timeFactor };
  const given = Object.entries(optional).filter(([, value]) => value !== undefined);
  const params = { events, parallelism, out, isUncombined, ...Object.fromEntries(given) } as Params;
  return { job: (await import(module)).default, trial, dir: join(folder, 'state'), params };
}
