import type { OperatorType } from '../../plan/descriptor.js';
import { onClock } from '../shared/wall-clock.js';
import { JoinOperator } from './join.js';
import { describeJoin, type JoinStep } from './step.js';

export const JOIN: OperatorType<JoinStep> = {
  name: 'join',
  kind: 'join',
  describe(step) {
    const { clock, fromMs, toMs, isOuter, isRightOuter } = step;
    const isInEventTime = clock === 'event';
    return {
      schema: {
        settings: { clock, fromMs, toMs, isOuter, isRightOuter, ...(step.terms && { terms: step.terms }) },
        description: describeJoin(step),
      },
      create: (context) => onClock(clock, context, (own) => new JoinOperator(step, own)),
      time: {
        isOnWallClock: !isInEventTime,
        waitsForWatermark: isInEventTime && (isOuter || isRightOuter === true),
        expiresByWatermark: isInEventTime,
        isClosedByEnd: isInEventTime,
      },
      upserts: { needs: () => 'last' },
      words: { unkept: 'the records that wait for partners in' },
    };
  },
};
