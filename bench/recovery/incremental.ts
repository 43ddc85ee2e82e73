/** What a checkpoint of all keys writes, against one with a hundredth of them changed. */
import assert from 'node:assert/strict';
import { start } from 'millrace';
import { ratio } from '../figures.js';
import { PROBES } from './accounts.js';
import incrementalJob from './incremental-job.js';
import { onReport, Progress } from './reports.js';
import { watch } from './watch.js';

export interface IncrementalOptions {
  readonly scratch: string;
  readonly keys: number;
  readonly checkpoints: number;
  readonly checkpointMs: number;
}

export async function incremental({ scratch, keys, checkpoints, checkpointMs }: IncrementalOptions): Promise<object> {
  const params = { keys, changedKeys: Math.ceil(keys / 100), rounds: checkpoints };

  // The stop's is the only checkpoint, so it writes each key once.
  const loading = await start(incrementalJob, { dir: scratch, checkpoint: false, params });
  await watch(loading, () => loading.status().recordsIn >= keys);
  await loading.stop();
  const fullBytes = loading.status().lastCheckpoint!.writtenBytes;

  const progress = new Progress();
  onReport((message) => progress.add(message));
  const changing = await start(incrementalJob, { dir: scratch, checkpoint: `${checkpointMs}ms`, params });
  const seen = await watch(changing, ({ length }) => progress.hasVerified(PROBES) && length >= checkpoints);
  assert.equal(seen.length, changing.status().checkpoints, 'A checkpoint went unseen. Raise --checkpoint-ms.');
  await changing.stop();

  // By rounds, since a round that a barrier cuts in two takes two checkpoints.
  const meanBytes = Math.round(seen.reduce((sum, { writtenBytes }) => sum + writtenBytes, 0) / checkpoints);
  const { changedKeys } = params;
  return { keys, changedKeys, checkpoints, fullBytes, meanBytes, fullOverMean: ratio(fullBytes, meanBytes) };
}
