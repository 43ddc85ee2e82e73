/** The program of one life: starts the job, times the faults that no file shows, and ends once it has got over them. */
import { setTimeout } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import { type App, start } from 'millrace';
import { type Fault, isInRecovery } from '../faults.js';
import { STATE_DIR, STORAGE_DIR } from '../life.js';
import job from './job.js';
import { ownStorage } from './own-storage.js';
import { life, note, shared } from './shared.js';
import { freeDisk, killProcess, strike } from './strike.js';

/** A fault whose moment has not come after this many more checkpoints is given up. */
const PATIENCE_CHECKPOINTS = 5;

const threads = new Map<number, Worker>();
process.on('worker', (thread) => threads.set(thread.threadId, thread));

async function until(isMet: () => boolean): Promise<void> {
  while (!isMet()) await setTimeout(2, undefined, { ref: false });
}

function afterCheckpoints(count: number): () => boolean {
  const target = shared.get('checkpoints') + count;
  return () => shared.get('checkpoints') >= target;
}

async function strikeByClock(app: App, { kind, phase }: Fault): Promise<void> {
  if (phase === 'stopped') await app.stop();
  else if (phase === 'stopping') app.stop().catch(fail);
  if (phase !== 'stopped') await setTimeout(life.delayMs);
  if (kind !== 'worker-death') return void strike(kind);
  note({ is: 'struck' });
  shared.set('hasStruck', 1);
  await threads.get(shared.get('workerThread'))?.terminate();
}

async function direct(app: App, fault: Fault): Promise<void> {
  const { kind, phase } = fault;
  const hasStruck = (): boolean => shared.get('hasStruck') === 1;
  if (!isInRecovery(phase)) {
    await until(afterCheckpoints(life.checkpointsFirst));
    if (phase === 'random' || phase === 'stopping' || phase === 'stopped') await strikeByClock(app, fault);
    const isOverdue = afterCheckpoints(PATIENCE_CHECKPOINTS);
    await until(() => hasStruck() || isOverdue());
  }
  // No fault may begin while the job is being stopped: it would not restart.
  shared.set('passes', life.passes + 1);
  if (hasStruck()) {
    if (kind === 'full-disk') await setTimeout(life.lastsMs).then(freeDisk);
    // The first may have been under way when the fault struck.
    await until(afterCheckpoints(2));
  }
  if (life.ending === 'stop') return app.stop();
  note({ is: 'status', status: app.status() });
  killProcess();
}

/** A restart that no fault has caused would otherwise hide a failure of the engine. */
async function reportRestarts(app: App): Promise<void> {
  for (let reported = 0; ; reported++) {
    await until(() => app.status().restarts > reported);
    note({ is: 'status', status: app.status() });
  }
}

function fail(error: Error): void {
  note({ is: 'failed', message: error.message });
  console.error(error);
  process.exit(1);
}

async function live(): Promise<void> {
  const { fault, workers } = life;
  if (fault?.phase === 'start-up') void setTimeout(life.delayMs).then(() => strike(fault.kind));
  const storage = life.storage === 'custom' ? await ownStorage(STORAGE_DIR) : STORAGE_DIR;
  const app = await start(job, {
    dir: STATE_DIR,
    workers,
    memory: '1MB',
    checkpoint: { ...life.checkpoint, ...(life.storage !== 'default' && { storage }) },
    restart: { limit: 20, delay: '5ms', maxDelay: '100ms' },
  });
  shared.set('isRunning', 1);
  void reportRestarts(app);
  if (fault !== undefined) direct(app, fault).catch(fail);
  await app.done;
  note({ is: 'status', status: app.status() });
}

live().catch(fail);
