/** Runs a workload on either engine, and holds its result against the plain loop's. */

import type { Answer } from '../answer.js';
import { cachedFile, cachedJson, warmFile } from '../cache.js';
import { mostEventsOf, SQL_TWINS } from '../catalog.js';
import { expectedOf, writeViews } from '../expected.js';
import { runFlink } from './flink.js';
import { runMillrace } from './millrace.js';
import type { Result, Trial } from './trial.js';

export type Expected = Pick<Answer, 'results' | 'checksum'>;

const LOOP_SOURCES = ['events.ts', 'expected.ts', 'histories.ts', 'orders.ts', 'shape.ts', 'visits.ts'];
const WIDE_SOURCES = [
  'changes',
  'events',
  'expected-changes',
  'expected-state',
  'expected-tables',
  'expected-windows',
].map((name) => `wide/${name}.ts`);

export function checked(result: Result, { results, checksum }: Expected): Result {
  if (result.results === results && result.checksum === checksum) return result;
  throw new Error(
    `The result is wrong: it should have ${JSON.stringify({ results, checksum })}.\n${JSON.stringify(result)}`,
  );
}

export function answerTo({ workload, events, input, keyFactor = 1, timeFactor = 1 }: Trial): Promise<Expected> {
  if (input !== undefined) return expectedOf(workload, input);
  const sources = [...LOOP_SOURCES, ...WIDE_SOURCES];
  const name = `${workload}-${events}-${keyFactor}-${timeFactor}.json`;
  return cachedJson({ name, sources }, () => expectedOf(workload, events, { keyFactor, timeFactor }));
}

async function inputOf({ workload, events, input }: Trial): Promise<string | undefined> {
  if (workload !== 'jsonl' || input !== undefined) return input;
  return cachedFile({ name: `views-${events}.jsonl`, sources: LOOP_SOURCES }, (file) => writeViews(file, events));
}

export async function runChecked(trial: Trial): Promise<Result> {
  const most = mostEventsOf(trial.workload);
  if (trial.events > most) throw new Error(`${trial.workload} takes at most ${most} events.`);
  const expected = await answerTo(trial);
  const run = trial.engine === 'flink' ? runFlink : runMillrace;
  const sql = trial.engine === 'flink' ? (trial.sql ?? SQL_TWINS[trial.workload]?.[0]) : undefined;
  const input = await inputOf(trial);
  if (input !== undefined) await warmFile(input);
  const result = checked(await run({ ...trial, sql, input }), expected);
  if (trial.input === undefined && result.events !== trial.events) throw miscounted('events', result);
  if (trial.warmUpEvents !== undefined && result.latency?.samples !== trial.events - trial.warmUpEvents)
    throw miscounted('latencies', result);
  return result;
}

function miscounted(what: string, result: Result): Error {
  return new Error(`The run has measured the wrong number of ${what}.\n${JSON.stringify(result)}`);
}
