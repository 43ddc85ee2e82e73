/** What a job can do in one process and not on a cluster. */

import { within } from '../../base/async/within.js';
import { MillraceError, show } from '../../base/errors.js';
import { isHostLogged, type SourceStep, sourcesOf } from '../../plan/logical.js';
import type { Plan } from '../../plan/physical.js';

const LISTING_MS = 2000;

export async function checkFitsCluster(plan: Plan): Promise<void> {
  for (const [name, step] of plan.ports ?? []) {
    if (step === undefined) continue;
    const [what, advice] = !isHostLogged(step)
      ? ['a table that the host reads', 'Do not return it, and send its changes to a sink.']
      : step.kind === 'source'
        ? ['an input that the host pushes to', 'Read from Kafka, a Paimon table or files instead.']
        : ['an output that the host reads', 'Write to a sink instead.'];
    const problem = `The port ${show(name)} is ${what}, and a job on a cluster has no host. ${advice}`;
    throw new MillraceError(problem, { step: step.id });
  }
  for (const step of plan.steps) {
    if (step.kind !== 'sink' || !(step.sink as { isOnOneMachine?: boolean }).isOnOneMachine) continue;
    const advice = 'Write to PostgreSQL, or to Parquet files, which DuckDB can read.';
    throw new MillraceError(`A DuckDB file cannot be shared by the machines of a cluster. ${advice}`, {
      step: step.id,
    });
  }
  for (const step of sourcesOf(plan)) {
    const split = await within(LISTING_MS, oneShotSplitOf(step));
    if (split === undefined) continue;
    const problem = `${show(split)} can be read only once, and only on this machine. Put the input in a shared file.`;
    throw new MillraceError(problem, { step: step.id });
  }
}

/** This machine may not see the input at all, so a listing that fails is no refusal. */
async function oneShotSplitOf({ id, source }: SourceStep): Promise<string | undefined> {
  if (source.isOneShot === undefined) return undefined;
  const signal = AbortSignal.timeout(LISTING_MS);
  const context = { step: id, run: 'submit', worker: 0, workers: 1, bufferBytes: 0, signal };
  try {
    for await (const split of await source.splits(context, [])) {
      if (source.isOneShot(split)) return split;
      if (signal.aborted) break;
    }
  } catch {}
  return undefined;
}
