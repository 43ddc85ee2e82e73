/** What a run did. */
import type { RejectReason } from '../core/reject.js';
import type { Status } from '../runtime/status.js';
import { counted, grouped, timeSpan } from './figures.js';
import { printable } from './printable.js';

/** `--json` prints this. What is absent is `null`, so that every line has the same fields. */
export interface Summary extends Omit<Status, 'progress' | 'resumedFrom'> {
  readonly seconds: number;
  readonly recordsPerSecond: number;
  readonly resumedFrom: number | null;
  readonly dir: string | null;
}

const ADVICE: Record<RejectReason, string> = {
  late: "Their windows had closed. Raise the source's `disorder` to wait longer, or read them from `flow.rejects`.",
  future: "Their times were too far ahead. Check that times are in milliseconds, or raise the source's `maxFuture`.",
  time: 'Their times were not numbers of milliseconds.',
  key: 'They had no usable key.',
  decode: 'They were malformed.',
};

export function summaryOf(status: Status, seconds: number, dir: string | undefined): Summary {
  const { state, recordsIn, recordsOut, rejected, checkpoints, resumedFrom, warnings } = status;
  return {
    state,
    recordsIn,
    recordsOut,
    rejected,
    seconds: Number(seconds.toFixed(3)),
    recordsPerSecond: seconds > 0 ? Math.round(recordsIn / seconds) : 0,
    checkpoints,
    resumedFrom: resumedFrom ?? null,
    dir: dir ?? null,
    warnings,
  };
}

/** Of a run that finished or was stopped. */
export function describeSummary(summary: Summary): string {
  const { state, rejected, resumedFrom, dir } = summary;
  const lines = [
    `${state === 'stopped' ? 'Stopped after' : 'Finished in'} ${timeSpan(summary.seconds)} ` +
      `(${grouped(summary.recordsPerSecond)} records/s, ${counted(summary.checkpoints, 'checkpoint')}).`,
    `${describeCounts(summary)}.`,
    ...rejected.map(
      ({ step, reason, count }) => `  ${step}: ${grouped(count)} rejected (${reason}). ${ADVICE[reason]}`,
    ),
  ];
  if (resumedFrom !== null) lines.push(`This run resumed from checkpoint ${resumedFrom} in ${dir}.`);
  if (state === 'stopped') {
    lines.push(
      dir === null
        ? 'Its state was temporary. To be able to resume a run, start it with --dir DIR.'
        : `To resume, run the same command again, with --dir ${dir}.`,
    );
  }
  return printable(`${lines.join('\n')}\n`);
}

export function describeCounts(counts: Pick<Status, 'recordsIn' | 'recordsOut' | 'rejected'>): string {
  const rejected = counts.rejected.reduce((sum, { count }) => sum + count, 0);
  return `${counted(counts.recordsIn, 'record')} in, ${grouped(counts.recordsOut)} out, ${grouped(rejected)} rejected`;
}
