/**
 * Prints the bytes of a job's live state after its last event. The job has room for all its state and is stopped
 * before its input ends. The stop's checkpoint is the only one, so it holds each live entry once and nothing else.
 */
import { start } from 'millrace';
import { watch } from '../recovery/watch.js';
import { loadTrial } from './loaded-trial.js';

const { job, trial, dir, params } = await loadTrial();
const app = await start(job, {
  dir,
  workers: trial.parallelism,
  checkpoint: false,
  memory: '8GB',
  params: { ...params, staysOpen: true },
});
await watch(app, () => app.status().recordsIn >= trial.events);
await app.stop();
console.log(app.status().steps.reduce((sum, { stateBytes }) => sum + stateBytes, 0));
