import { setTimeout as sleep } from 'node:timers/promises';
import type { App, Status } from 'millrace';

/** The status shows only the last checkpoint, and one that is overdue follows at once. */
const POLL_MS = 1;

export type Checkpoint = NonNullable<Status['lastCheckpoint']>;

/** Gathers a job's checkpoints until `isEnough`. Throws if the job ends first. */
export async function watch(app: App, isEnough: (seen: readonly Checkpoint[]) => boolean): Promise<Checkpoint[]> {
  const seen: Checkpoint[] = [];
  const ended = app.done.then(() => true);
  for (;;) {
    const { lastCheckpoint } = app.status();
    if (lastCheckpoint !== undefined && lastCheckpoint.number !== seen.at(-1)?.number) seen.push(lastCheckpoint);
    if (isEnough(seen)) return seen;
    if (await Promise.race([ended, sleep(POLL_MS, false)])) {
      throw new Error('The input ended before the measurement did. Give it more events.');
    }
  }
}
