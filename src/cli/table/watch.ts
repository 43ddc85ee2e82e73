/** `millrace table compact --watch`: the upkeep that the writers of a `write-only` table leave to another process. */

import { setTimeout } from 'node:timers/promises';
import { backoffMs } from '../../base/async/backoff.js';
import { type Duration, ms, timerDelay } from '../../base/duration.js';
import { MillraceError } from '../../base/errors.js';
import { counted, timeSpan } from '../../base/figures.js';
import { paimon } from '../../connectors/paimon/handle.js';
import { report, say, warn } from '../print.js';
import { stopRequested } from '../run/signals.js';
import { openTable, optionsOf, type TableFlags } from './open.js';
import { warnOfOversized } from './oversized.js';
import { describeExpired } from './upkeep.js';

/** Expiring records rewrites buckets, which is too costly for every round. */
const ROUNDS_PER_EXPIRY = 15;
const MAX_BACKOFF_MS = 60_000;

export async function watchTable(dir: string, flags: TableFlags & { readonly every?: Duration }): Promise<void> {
  const handle = paimon(dir, { options: optionsOf(flags) });
  const everyMs = ms(flags.every ?? '2s');
  const abort = new AbortController();
  const { signal } = abort;
  void stopRequested().then(() => abort.abort());
  if (!flags.json) say(`Watching ${dir}. Press Ctrl-C to stop.`);

  let hasWarned = false;
  const compact = async (isFirst: boolean): Promise<void> => {
    const compacted = await handle.compact({ signal });
    if (compacted > 0) report(flags, { compacted }, `Compacted ${counted(compacted, 'file')}.`);
    if (hasWarned || (compacted === 0 && !isFirst)) return;
    const table = await openTable(dir, flags, signal);
    hasWarned = warnOfOversized(table, await table.latest());
  };
  const expire = async (): Promise<void> => {
    const { partitions, snapshots } = await handle.expire({ signal });
    if (partitions + snapshots > 0)
      report(flags, { partitions, snapshots }, describeExpired({ partitions, snapshots }));
  };

  for (let round = 0, failures = 0; !signal.aborted; ) {
    let pauseMs = everyMs;
    try {
      await compact(round === 0);
      if (round % ROUNDS_PER_EXPIRY === 0) await expire();
      round++;
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      // As in a job, a cause marks what may pass, such as a fault of the disk or the network.
      if (!(error instanceof MillraceError) || error.cause === undefined) throw error;
      pauseMs = backoffMs({ firstMs: everyMs, maxMs: Math.max(everyMs, MAX_BACKOFF_MS) }, ++failures);
      warn(`${error.problem} Trying again in ${timeSpan(pauseMs / 1000)}.`);
    }
    await setTimeout(timerDelay(pauseMs), undefined, { signal }).catch(() => {}); // an abort ends the loop
  }
}
