import type { GroupDigests } from '../../plan/operator.js';
import type { Plan } from '../../plan/physical.js';
import { editedGroupsOf } from '../resume/stale-groups.js';
import type { Manifest } from '../stored/manifest.js';

interface StartingWorker {
  recover(restored: Manifest): Promise<GroupDigests>;
  recommit(): Promise<void>;
  loadKept(): Promise<void>;
  open(): Promise<void>;
}

/** Runs `call` on every worker. `callsSinks` marks the phases in which a sink may hang. */
export type Phase = <T>(call: (worker: StartingWorker) => Promise<T>, callsSinks: boolean) => Promise<T[]>;

/**
 * Takes the workers from a checkpoint to running. Kept tables are loaded only once that checkpoint's commit is done.
 * If it returns groups, their functions were edited: nothing was started, and new workers have to build them again.
 */
export async function startWorkers(plan: Plan, restored: Manifest, phase: Phase): Promise<string[]> {
  const edited = editedGroupsOf(restored, plan, await phase((worker) => worker.recover(restored), false));
  if (edited.length > 0) return edited;
  await phase((worker) => worker.recommit(), true);
  await phase((worker) => worker.loadKept(), false);
  await phase((worker) => worker.open(), true);
  return [];
}
