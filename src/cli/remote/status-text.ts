/** A job's status, for a person. What is wrong comes first. */

import { showTime } from '../../base/duration.js';
import { byteSize, counted, grouped, percent, spanOfMs } from '../../base/figures.js';
import { byKind, fairSample } from '../../monitor/reject-sample.js';
import type { Status, StepStatus } from '../../monitor/types.js';
import { inColumns } from '../columns.js';
import { printable } from '../print.js';
import { describeCounts } from '../run/summary.js';

/** How many warnings and rejects are shown. `--json` has more. */
const LATEST = 5;
const ENDINGS = { finished: 'Finished', stopped: 'Stopped', failed: 'FAILED' };
const STEP_HEADER = ['step', 'in/s', 'out/s', 'pending', 'busy', 'backpressured', 'lag', 'state'];

export function statusText(status: Status): string {
  const { diagnoses, steps, warnings, rejects, recentRejects, userMetrics } = status;
  const lists = {
    'Hot keys': steps.flatMap(({ id, hotKeys }) => hotKeys.map(({ key, share }) => [id, percent(share), key])),
    'Log that servers keep for sources': steps.flatMap(({ id, retainedBytes }) =>
      retainedBytes > 0 ? [[id, byteSize(retainedBytes)]] : [],
    ),
    Rejected: rejects.map(({ step, reason, count }) => [step, reason, grouped(count)]),
    'Latest rejects': fairSample(recentRejects, Math.max(LATEST, byKind(recentRejects).length)).map(
      ({ step, position = '', record, message }) => [step, position, record, message],
    ),
    "The job's own metrics": userMetrics.map(({ name, total, byWorker }) => [
      name,
      String(total ?? byWorker.join(', ').replaceAll('NaN', '-')),
    ]),
    Warnings: warnings.slice(-LATEST).map((warning) => [warning]),
  };
  const allClear = status.healthy && warnings.length === 0 ? 'Nothing looks wrong.\n' : '';
  const failure = status.state === 'failed' ? `! ${status.recentFailures.at(-1)?.message}\n` : '';
  const sections = [
    printable([headline(status), ...timeLine(status), checkpointLine(status), ''].join('\n')),
    printable(diagnoses.map(({ problem, remedy }) => `! ${problem}\n  ${remedy}\n`).join('') || failure || allClear),
    inColumns([STEP_HEADER, ...steps.map(stepLine)], ''),
    ...Object.entries(lists).map(([title, lines]) => (lines.length === 0 ? '' : `${title}\n${inColumns(lines)}`)),
  ];
  return sections.filter((text) => text !== '').join('\n');
}

function headline(status: Status): string {
  const { state, healthy, progress, restarts } = status;
  const read = progress === undefined ? '' : `, ${Math.floor(progress * 100)}% of the input read`;
  const restarted = restarts === 0 ? '' : `, ${counted(restarts, 'restart')}`;
  const standing = state === 'running' ? `Running, ${healthy ? 'healthy' : 'NOT healthy'}` : ENDINGS[state];
  return `${standing}: ${describeCounts(status)}${read}${restarted}.`;
}

function timeLine({ watermark, heldBy }: Status): string[] {
  const slowest = heldBy === undefined ? '' : ` The slowest split is ${heldBy}.`;
  if (!Number.isFinite(watermark)) return slowest === '' ? [] : [`Event time has not begun.${slowest}`];
  return [`Event time is at ${showTime(watermark)}, ${lagText(Date.now() - watermark)}.${slowest}`];
}

function lagText(lagMs: number): string {
  return `${spanOfMs(Math.abs(lagMs))} ${lagMs < 0 ? 'ahead of' : 'behind'} the clock`;
}

function checkpointLine({ lastCheckpoint, checkpointAgeMs, failedCheckpoints }: Status): string {
  const failed = failedCheckpoints === 0 ? '' : ` ${grouped(failedCheckpoints)} failed.`;
  if (lastCheckpoint === undefined) return `No checkpoint has completed in ${spanOfMs(checkpointAgeMs)}.${failed}`;
  const { number, durationMs, sizeBytes } = lastCheckpoint;
  return `Checkpoint ${number} completed ${spanOfMs(checkpointAgeMs)} ago, took ${spanOfMs(durationMs)} and holds ${byteSize(sizeBytes)}.${failed}`;
}

function stepLine(step: StepStatus): string[] {
  const { id, recordsInPerSecond, recordsOutPerSecond, pending, busy, backpressured, lagMs, stateEntries, timers } =
    step;
  const state = [
    stateEntries > 0 && `${grouped(stateEntries)} ${stateEntries === 1 ? 'entry' : 'entries'}`,
    timers > 0 && counted(timers, 'timer'),
    stateEntries + timers > 0 && byteSize(step.stateBytes),
  ];
  return [
    id,
    ...[recordsInPerSecond, recordsOutPerSecond].map((rate) =>
      rate > 0 && rate < 9.95 ? rate.toFixed(1) : grouped(rate),
    ),
    grouped(pending),
    percent(busy),
    percent(backpressured),
    lagMs === undefined ? '' : `${lagMs < 0 ? '-' : ''}${spanOfMs(Math.abs(lagMs))}`,
    state.filter(Boolean).join(', '),
  ];
}
