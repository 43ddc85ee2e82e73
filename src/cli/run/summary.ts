/** What a run did. */

import { counted, grouped, timeSpan } from '../../base/figures.js';
import type { RejectReason } from '../../contracts/reject.js';
import type { Status } from '../../monitor/types.js';
import type { RunOptions } from '../../runtime/settings/options.js';
import { printable } from '../print.js';

const ADVICE: Record<RejectReason, string> = {
  late: "Their windows had closed. Raise the source's `disorder` to wait longer, or read them from `flow.rejects`.",
  future: "Their times were too far ahead. Check that times are in milliseconds, or raise the source's `maxFuture`.",
  time: 'Their times were not numbers of milliseconds.',
  key: 'They had no usable key.',
  decode: 'They were malformed.',
  threw: 'A callback threw for them.',
};

/**
 * `--json` prints this. What is absent is `null`, so that every line has the same fields. A job that could not be started
 * has no status but its warnings.
 */
export function summaryOf(status: Partial<Status>, seconds: number, { dir, checkpoint }: RunOptions) {
  const { state = 'failed', recordsIn = 0, recordsOut = 0, rejects = [], warnings = [] } = status;
  const { checkpoints = 0, failedCheckpoints = 0, restarts = 0, resumedFrom } = status;
  const storage = typeof checkpoint === 'object' ? (checkpoint.storage as string | undefined) : undefined;
  return {
    state,
    recordsIn,
    recordsOut,
    rejects,
    seconds: Number(seconds.toFixed(3)),
    recordsPerSecond: seconds > 0 ? Math.round(recordsIn / seconds) : 0,
    checkpoints,
    failedCheckpoints,
    restarts,
    resumedFrom: resumedFrom ?? null,
    dir: dir ?? null,
    storage: storage ?? null,
    warnings,
  };
}

/** Describes a run that finished or was stopped. */
export function describeSummary(summary: ReturnType<typeof summaryOf>): string {
  const { state, rejects, resumedFrom, restarts, dir, storage } = summary;
  const lines = [
    `${state === 'stopped' ? 'Stopped after' : 'Finished in'} ${timeSpan(summary.seconds)} ` +
      `(${grouped(summary.recordsPerSecond)} records/s, ${counted(summary.checkpoints, 'checkpoint')}).`,
    `${describeCounts(summary)}.`,
    ...rejects.map(({ step, reason, count }) => `  ${step}: ${grouped(count)} rejected (${reason}). ${ADVICE[reason]}`),
  ];
  const place = storage ?? dir;
  if (resumedFrom !== null)
    lines.push(`This run resumed from checkpoint ${resumedFrom}${place ? ` in ${place}` : ''}.`);
  if (restarts > 0) lines.push(`After ${counted(restarts, 'restart')}, the counts include what was read again.`);
  if (state === 'stopped') {
    lines.push(
      place === null
        ? 'Its state was temporary. To be able to resume a run, start it with --dir DIR.'
        : `To resume, run the same command again, with ${storage === null ? '--dir' : '--checkpoint-storage'} ${place}.`,
    );
  }
  return printable(`${lines.join('\n')}\n`);
}

export function describeCounts(counts: Pick<Status, 'recordsIn' | 'recordsOut' | 'rejects'>): string {
  const rejected = counts.rejects.reduce((sum, { count }) => sum + count, 0);
  return `${counted(counts.recordsIn, 'record')} in, ${grouped(counts.recordsOut)} out, ${grouped(rejected)} rejected`;
}
