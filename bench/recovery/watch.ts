import { setTimeout as sleep } from 'node:timers/promises';
import type { App, Status } from 'millrace';

/** The status shows only the last checkpoint, and one that is overdue follows at once. */
const POLL_MS = 1;

export type Checkpoint = NonNullable<Status['lastCheckpoint']>;

/** Gathers a job's checkpoints until `isEnough`. Throws if the job ends first. */
export async function watch(app: App, isEnough: (seen: readonly Checkpoint[]) => boolean): Promise<Checkpoint[]> {
  const seen: Checkpoint[] = [];
  let hasEnded = false;
  // A race with `done` at each poll would keep memory until the job ends.
  const ended = app.done.finally(() => {
    hasEnded = true;
  });
  ended.catch(() => {});
  for (;;) {
    const { lastCheckpoint } = app.status();
    if (lastCheckpoint !== undefined && lastCheckpoint.number !== seen.at(-1)?.number) seen.push(lastCheckpoint);
    if (isEnough(seen)) return seen;
    await sleep(POLL_MS);
    if (hasEnded) {
      await ended;
      throw new Error('The input ended before the measurement did. Give it more events.');
    }
  }
}
