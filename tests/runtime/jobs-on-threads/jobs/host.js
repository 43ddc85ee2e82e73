/** Runs the doomed job with each fault that it is given, and prints what each run left behind. It never calls exit. */
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { start } from 'millrace';
import doomed from './doomed.js';

const threads = new Set();
process.on('worker', (thread) => {
  threads.add(thread);
  thread.on('exit', () => threads.delete(thread));
});

const EVENTS = ['exit', 'SIGINT', 'SIGTERM'];
const listeners = () => EVENTS.flatMap((event) => process.listeners(event)).length;
const ownListeners = listeners();

async function outcomeOf(fault, run) {
  let app;
  try {
    app = await start(doomed, {
      dir: `state-${run}`,
      workers: 2,
      memory: '1MB',
      checkpoint: '20ms',
      params: { fault },
    });
    if (fault === 'none' || fault === 'close') {
      while (app.status().recordsOut < 10_000) await setTimeout(5);
      await app.stop();
    }
    await app.done;
    return { state: app.status().state };
  } catch (error) {
    return { state: app?.status().state, name: error.name, problem: error.problem, step: error.place?.step };
  }
}

for (const [run, fault] of process.argv.slice(2).entries()) {
  const outcome = await outcomeOf(fault, run);
  const left = {
    threads: threads.size,
    descriptors: readdirSync('/dev/fd').length,
    listeners: listeners() - ownListeners,
  };
  console.log(JSON.stringify({ fault, ...outcome, left }));
}
