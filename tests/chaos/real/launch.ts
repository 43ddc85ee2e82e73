/** Runs one life, and refuses any end that its fault does not explain. */
import type { Status } from 'millrace';
import { JobProcess } from '../../harness/job-process.js';
import type { Program } from './bundle.js';
import { endsProcess, isInRecovery } from './faults.js';
import type { Life } from './life.js';
import { type Note, takeLog } from './logs.js';

const HANG_MS = 120_000;

export interface Outcome {
  readonly notes: readonly Note[];
  /** The last that the life reported. */
  readonly status: Status | undefined;
  /** The fault struck, and there is proof that the job felt it. */
  readonly hasHappened: boolean;
}

export async function launch({ entry, preload }: Program, life: Life): Promise<Outcome> {
  // The job's threads take no flags from their process, but they do take these.
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}`, CHAOS_LIFE: JSON.stringify(life) };
  const job = new JobProcess([process.execPath, entry], { cwd: life.root, env });
  const { stderr } = await job.endedWithin(HANG_MS);

  const notes = takeLog(life.logs, 'notes');
  const status = notes.findLast((note) => note.is === 'status')?.status;
  const problem = job.process.killed ? `hung for ${HANG_MS / 1000} s` : problemOf(life, notes, job.ending!);
  if (problem !== undefined) {
    const story = notes.filter(({ is }) => is !== 'read').map((note) => JSON.stringify(note));
    throw new Error([`The job ${problem}.`, ...new Set(story), stderr].join('\n'));
  }
  return { notes, status, hasHappened: hasHappened(life, notes, status) };
}

function problemOf({ fault, checkpoint }: Life, notes: readonly Note[], end: number | string): string | undefined {
  const struckAt = notes.findIndex(({ is }) => is === 'struck');
  const restartsOf = (note: Note): number => (note.is === 'status' ? note.status.restarts : 0);
  // A short timeout may also pass on a busy machine.
  const mayRestartFreely = checkpoint.timeout !== '10m';
  for (const [index, note] of notes.entries()) {
    const kind = struckAt >= 0 && index > struckAt ? fault?.kind : undefined;
    const allowed = kind === 'worker-death' || kind === 'failing-storage' ? 1 : 0;
    if (restartsOf(note) > allowed && kind !== 'full-disk' && !mayRestartFreely) return 'restarted without cause';
  }
  if (end === 0) return undefined;
  if (end === 'SIGKILL') {
    const wasAsked =
      fault !== undefined && ((struckAt >= 0 && endsProcess(fault.kind)) || notes.some(({ is }) => is === 'status'));
    return wasAsked ? undefined : 'was killed from outside';
  }
  // A first start that fails is not tried again.
  const isRefusedStart =
    fault?.kind === 'failing-storage' &&
    isInRecovery(fault.phase) &&
    notes.some((note) => note.is === 'failed' && note.message.includes('injected'));
  return isRefusedStart ? undefined : `ended with ${end}`;
}

function hasHappened({ fault }: Life, notes: readonly Note[], status: Status | undefined): boolean {
  if (!notes.some(({ is }) => is === 'struck')) return false;
  const hasRestarted = (status?.restarts ?? 0) > 0;
  // LMDB writes without `node:fs`, so only a restart shows that it found no space.
  if (fault?.kind === 'full-disk') return hasRestarted || notes.some(({ is }) => is === 'no-space');
  return fault?.kind !== 'worker-death' || hasRestarted;
}
