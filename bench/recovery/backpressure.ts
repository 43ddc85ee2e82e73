/** How long checkpoints take behind a sink that accepts a hundredth of what the job could give it. */
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { type App, type RunOptions, start } from 'millrace';
import { expectedOf } from '../expected.js';
import { median, ratio } from '../figures.js';
import { readTotals } from '../harness.js';
import backpressureJob, { type Throttle } from './backpressure-job.js';
import { watch } from './watch.js';

const SLOWDOWN = 100;

export interface BackpressureOptions {
  readonly scratch: string;
  readonly events: number;
  readonly steps: number;
  readonly checkpoints: number;
  readonly checkpointMs: number;
  readonly mailboxMemory: RunOptions['mailboxMemory'];
}

type Alignment = 'aligned' | 'unaligned' | 'auto';

export async function backpressure(options: BackpressureOptions): Promise<object> {
  const { events, steps } = options;
  const expected = { ...(await expectedOf('keyed-count', events)) };
  const finish = async (app: App, out: string): Promise<number> => {
    await app.done;
    const endedAt = Date.now();
    const { startedAt, ...totals } = readTotals(out);
    assert.deepEqual(totals, expected);
    return (endedAt - startedAt) / 1000;
  };

  const free = await launch(options, 'auto', undefined);
  const eventsPerSecond = Math.round(events / (await finish(free.app, free.out)));

  const measure = async (alignment: Alignment) => {
    const liftedBy = join(options.scratch, `${alignment}.lifted`);
    const { app, out } = await launch(options, alignment, { recordsPerSecond: eventsPerSecond / SLOWDOWN, liftedBy });
    const startedAt = performance.now();
    // The first checkpoint is left out, since the mailboxes may not have been full yet.
    const seen = (await watch(app, ({ length }) => length > options.checkpoints)).slice(1);
    const sinkPerSecond = Math.round((app.status().recordsOut * 1000) / (performance.now() - startedAt));
    writeFileSync(liftedBy, '');
    await finish(app, out);
    return {
      medianMs: Math.round(median(seen.map(({ durationMs }) => durationMs))),
      inFlightBytes: Math.round(median(seen.map(({ inFlightBytes }) => inFlightBytes))),
      sinkPerSecond,
    };
  };
  const aligned = await measure('aligned');
  const unaligned = await measure('unaligned');
  const auto = await measure('auto');
  const alignedOverUnaligned = ratio(aligned.medianMs, unaligned.medianMs);
  return { events, steps, eventsPerSecond, aligned, unaligned, auto, alignedOverUnaligned };
}

async function launch(options: BackpressureOptions, alignment: Alignment, throttle: Throttle | undefined) {
  const { scratch, events, steps, checkpointMs, mailboxMemory } = options;
  const out = join(scratch, throttle === undefined ? 'unthrottled' : alignment);
  mkdirSync(out);
  const app = await start(backpressureJob, {
    checkpoint: { every: `${checkpointMs}ms`, alignment },
    mailboxMemory,
    params: { events, parallelism: availableParallelism(), input: '', out, isUncombined: false, steps, throttle },
  });
  return { app, out };
}
