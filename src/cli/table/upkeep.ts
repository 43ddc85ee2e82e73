/** `millrace table delete`, `compact` and `expire`. */

import type { Duration } from '../../base/duration.js';
import { counted } from '../../base/figures.js';
import { paimon } from '../../connectors/paimon/handle.js';
import type { Expired } from '../../connectors/paimon/types.js';
import type { Pair } from '../arguments.js';
import { EXIT } from '../exit-codes.js';
import { report } from '../print.js';
import { stopRequested } from '../run/signals.js';
import { openTable, optionsOf, type TableFlags } from './open.js';
import { warnOfOversized } from './oversized.js';
import { valueOfText } from './values.js';

export function deleteRows(dir: string, flags: TableFlags & { readonly where: readonly Pair[] }): Promise<void> {
  return unlessStopped(async (signal) => {
    const { schema } = await openTable(dir, flags, signal);
    const where = new Map<string, unknown[]>();
    for (const [name, text] of flags.where) {
      where.set(name, [...(where.get(name) ?? []), valueOfText(schema.column(name, '--where'), text)]);
    }
    const deleted = await paimon(dir, { options: optionsOf(flags) }).delete(Object.fromEntries(where), { signal });
    report(flags, { deleted }, `Deleted ${counted(deleted, 'row')}.`);
  });
}

export function compactFiles(dir: string, flags: TableFlags & { readonly full?: boolean }): Promise<void> {
  return unlessStopped(async (signal) => {
    const { full = false } = flags;
    const compacted = await paimon(dir, { options: optionsOf(flags) }).compact({ full, signal });
    const table = await openTable(dir, flags, signal);
    warnOfOversized(table, await table.latest());
    const advice = compacted === 0 && !full ? ' No bucket was due; --full merges them all.' : '';
    report(flags, { compacted }, `Compacted ${counted(compacted, 'file')}.${advice}`);
  });
}

export function expireTable(dir: string, flags: TableFlags & { readonly orphans?: Duration }): Promise<void> {
  return unlessStopped(async (signal) => {
    const { orphans } = flags;
    const expired = await paimon(dir, { options: optionsOf(flags) }).expire({ signal, ...(orphans && { orphans }) });
    const removed = orphans ? ` Removed ${counted(expired.orphans, 'orphan file')}.` : '';
    report(flags, { ...expired }, `${describeExpired(expired)}${removed}`);
  });
}

export function describeExpired({ partitions, snapshots }: Omit<Expired, 'orphans'>): string {
  return `Expired ${counted(partitions, 'partition')} and ${counted(snapshots, 'snapshot')}.`;
}

/** A signal aborts the work, which can then remove the files that it has begun. */
async function unlessStopped(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const abort = new AbortController();
  const stop = stopRequested();
  void stop.then(() => abort.abort());
  try {
    await work(abort.signal);
  } catch (error) {
    if (!abort.signal.aborted) throw error;
    process.stderr.write('Stopped before the end. Run the command again to finish.\n');
    process.exitCode = EXIT[await stop];
  }
}
