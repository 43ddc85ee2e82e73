import { TimestampAssigner } from '../actors/source/timestamp-assigner.js';
import { MillraceError, placed, show } from '../base/errors.js';
import { endedStepsOf, endedTimeProblem } from '../checkpoint/resume/ended-time.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import { snapshotOf } from '../checkpoint/stored/snapshot.js';
import { KeyReader } from '../data/stored/key.js';
import type { RecordCheck } from '../plan/descriptor.js';
import { declaredId, hasTime, RIGHT, type SourceStep, timeOriginsOf } from '../plan/logical.js';
import { isKeyed, type KeyedStep, type Plan } from '../plan/physical.js';
import type { Beginning } from './resume/job-logs.js';

export type PushCheck = (records: readonly unknown[]) => void;

/**
 * If nothing reads rejects, a record without a time or a key stops the job, and from the log it would do so at every
 * start. So the push is refused, as far as the steps that take the input's records as they are can tell. Whatever
 * reads rejects, the same goes for a push on its way to a step whose time has ended.
 */
export function pushCheckOf(plan: Plan, input: SourceStep, { restored, discard }: Beginning): PushCheck {
  const ended = endedStepsOf(restored, plan);
  if (plan.steps.some((step) => ended.includes(step.id) && hasTime(input) && timeOriginsOf(step).includes(input))) {
    return () => {
      throw new MillraceError(`The push was refused. ${endedTimeProblem(ended, discard)}`, { step: input.id });
    };
  }
  if (input.beforeTime?.length || plan.steps.some(({ kind }) => kind === 'rejects')) return () => {};
  const checks: [step: string, check: RecordCheck][] = [[input.id, timeCheckOf(input, restored)]];
  for (const step of plan.steps.filter(isKeyed)) {
    for (const { from, through, side } of step.inputs) {
      if (from === input && through.length === 0) checks.push([declaredId(step), stepCheckOf(step, side)]);
    }
  }
  return (records) => {
    for (const record of records) {
      for (const [step, check] of checks) {
        try {
          const problem = check(record);
          if (problem !== undefined) throw new MillraceError(`The push was refused. ${problem}`);
        } catch (error) {
          throw placed(error, { step, record: show(record) });
        }
      }
    }
  };
}

function timeCheckOf(input: SourceStep, { steps }: Manifest): RecordCheck {
  if (input.time?.of === undefined) return () => undefined;
  const isNew = (snapshotOf(steps, 'source', input.id)?.watermark ?? -Infinity) === -Infinity;
  const timestamps = new TimestampAssigner(input, { clock: Date, notify() {} }, isNew);
  return (record) => {
    if (!Number.isNaN(timestamps.assign(input.id, { records: [record] }, 0).times![0])) return undefined;
    const { reason, message } = timestamps.rejectOf(record);
    return reason === 'time' ? message : undefined;
  };
}

function stepCheckOf(step: KeyedStep, side: number): RecordCheck {
  const keys = new KeyReader(side === RIGHT ? step.rightKey! : step.key);
  const check = step.operator.partitioning?.checkPushed?.();
  return (record) => (keys.read(record) ? check?.(record) : keys.explain(record));
}
