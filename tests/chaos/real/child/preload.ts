/** Runs first on every thread: logs what is synced, and strikes when a call shows the fault's moment. */
import { isInRecovery } from '../faults.js';
import { BALLAST_FILE, checkpointsDirOf } from '../life.js';
import { log } from '../logs.js';
import { isAt, type Side } from './points.js';
import { life, note, shared } from './shared.js';
import { isNoSpace, strike, systemError } from './strike.js';
import { witness } from './sync-witness.js';
import { type Operation, wrapFs } from './wrap-fs.js';

const NOTED_READS = ['read-manifest', 'read-in-flight', 'read-root'] as const;

function strikeIfDue(side: Side, operation: Operation, path: string): number {
  if (life.fault === undefined) return 0;
  const { kind, phase } = life.fault;
  if (!isAt(phase === 'no-checkpoint-yet' ? 'sink-write' : phase, side, operation, path)) return 0;
  // A file on its way to a custom storage has the same name there, and it is the storage that is meant.
  if (kind.endsWith('-storage') && !path.startsWith(`${life.root}/${checkpointsDirOf(life)}/`)) return 0;
  const isRunning = shared.get('isRunning') === 1;
  const isArmed = isInRecovery(phase) ? !isRunning : isRunning && shared.get('checkpoints') >= life.checkpointsFirst;
  return isArmed && shared.increment('passes') === life.passes ? strike(kind) : 0;
}

wrapFs((operation, path) => {
  if (!path.startsWith(`${life.root}/`) || path.endsWith(BALLAST_FILE)) return undefined;
  let synced: ReturnType<typeof witness>;
  return {
    before() {
      for (const point of NOTED_READS) if (isAt(point, 'before', operation, path)) note({ is: 'read', point });
      const delayMs = strikeIfDue('before', operation, path);
      if (operation === 'write' && shared.get('isDiskFull') === 1) throw systemError('ENOSPC', 'no space left');
      if (operation === 'sync') synced = witness(path);
      return delayMs;
    },
    after() {
      if (synced !== undefined) log(life.logs, 'syncs', synced);
      const delayMs = strikeIfDue('after', operation, path);
      if (isAt('published', 'after', operation, path) && shared.get('isRunning') === 1) shared.increment('checkpoints');
      return delayMs;
    },
    failed(error) {
      if (isNoSpace(error)) note({ is: 'no-space' });
    },
  };
});
