/** The delay of the host's event loop while it pushes more than a slow job can take. */
import assert from 'node:assert/strict';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { start } from 'millrace';
import { keepCalling } from './callers.js';
import { delayMsOf, perSecond, RESOLUTION_MS, type Size } from './figures.js';
import slowJob from './slow-job.js';
import { Tally } from './tally.js';

const RECORDS_PER_PUSH = 100;

export async function saturated(size: Size, recordMs: number): Promise<object> {
  await using app = await start(slowJob, { dir: size.dir, params: { recordMs } });
  const { clicks, totals } = app.ports;
  const tally = new Tally();
  const push = (): Promise<unknown> => clicks.push(tally.array(RECORDS_PER_PUSH));
  const startedAt = performance.now();

  const filling: Promise<unknown>[] = [];
  while (!clicks.full) filling.push(push());

  const delay = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
  const samples = { all: 0, full: 0 };
  const sampler = setInterval(() => {
    samples.all++;
    if (clicks.full) samples.full++;
  }, RESOLUTION_MS);
  delay.enable();
  await Promise.all([...filling, keepCalling(size, push)]).finally(() => clearInterval(sampler));
  delay.disable();

  await tally.check(totals, await clicks.push([]));
  assert(samples.full > 0, 'The job kept up with the pushes. Raise --record-ms or --callers.');
  return {
    recordMs,
    recordsPerSecond: perSecond(tally.clicks, startedAt),
    percentOfTimeFull: Math.round((100 * samples.full) / samples.all),
    eventLoopDelayMs: delayMsOf({ p99Ns: delay.percentile(99), maxNs: delay.max }),
  };
}
