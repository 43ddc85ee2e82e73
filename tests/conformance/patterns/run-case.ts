import { job, type Source } from 'millrace';
import { simulate } from 'millrace/testing';
import { NOW, workersAt } from '../simulation.js';
import type { Case, CasePattern, Event, Outputs } from './case.js';
import { resultsOf } from './pattern.js';

/** The simulation replaces it with a script. */
const SCRIPTED: Source<Event> = { splits: () => [], read: () => [] };

const caseJob = job(import.meta.url, (flow, pattern: CasePattern) => {
  const events = flow.from('events', SCRIPTED, { time: 'time', disorder: 'any' });
  return { events, results: resultsOf('pattern', events.keyBy('key'), pattern), rejects: flow.rejects };
});

/** A step is an event and the watermark after it. With `restores`, the job crashes and is restored after each. */
export async function runCase(
  { pattern, disorder, events }: Omit<Case, 'id'>,
  { restores, seed }: { restores: boolean; seed: number },
): Promise<Outputs> {
  const simulation = simulate(caseJob, { now: NOW, workers: workersAt(seed, 0), seed, params: pattern });
  const { ports } = simulation;
  let highest = -Infinity;
  for (const [step, event] of [...events, undefined].entries()) {
    if (event !== undefined) ports.events.push(event);
    highest = Math.max(highest, event?.time ?? Infinity);
    ports.events.watermark(highest - disorder - 1);
    await simulation.advanceTo(NOW);
    if (restores) await simulation.crash({ workers: workersAt(seed, step + 1) });
  }
  // Whatever the last restore repeats by mistake must be seen too.
  await simulation.advanceTo(NOW);
  const [reject] = ports.rejects.take();
  if (reject !== undefined) throw new Error(`An event was rejected: ${reject.message}`);
  const results = ports.results.take();
  return {
    matches: results.filter((result) => !('time' in result)),
    timeouts: results.filter((result) => 'time' in result),
  };
}
