/** Gives records that have an event time another one. The new watermark is `disorderMs` behind the old. */

import { MAX_TIME_MS } from '../../base/duration.js';
import { eventTimeIn, timeProblemIn, timeSubject } from '../../formats/cells/event-time.js';
import type { OperatorType } from '../../plan/descriptor.js';
import type { Accessor, OperatorStep } from '../../plan/logical.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';

export interface RetimeStep extends OperatorStep {
  readonly time: Accessor;
  readonly disorderMs: number;
}

export const RETIME: OperatorType<RetimeStep> = {
  name: 'retime',
  kind: 'process',
  describe: (step) => ({
    schema: { settings: {}, description: 'new event time', isDisposable: true },
    create: (context) => retimerOf(step, context),
    partitioning: { isLocal: true },
    upserts: { needs: () => 'passes' },
    state: { isEmpty: true },
    afterThrow: 'retry',
  }),
};

function retimerOf({ id, time: of, disorderMs }: RetimeStep, { cursor, emit, reject }: OperatorContext): Operator {
  const timeOf = typeof of === 'string' ? (record: unknown) => (record as Record<string, unknown> | null)?.[of] : of;
  return {
    dueAt: Number.NaN,
    // The end of the input must stay infinite.
    lagMs: Math.min(disorderMs, MAX_TIME_MS * 4),
    onRecord(record) {
      const time = eventTimeIn(record, timeOf);
      if (Math.abs(time) <= MAX_TIME_MS) {
        cursor.time = time;
        emit(record);
      } else {
        reject({ step: id, reason: 'time', message: timeProblemIn(record, timeOf, timeSubject(of)), record });
      }
    },
  };
}
