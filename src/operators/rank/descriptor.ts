import type { OperatorType } from '../../plan/descriptor.js';
import { RankOperator } from './rank.js';
import type { RankStep } from './step.js';

export const RANK: OperatorType<RankStep> = {
  name: 'top rows',
  kind: 'rank',
  describe(step) {
    const { terms, from, to, takesUpdates, numbered } = step;
    return {
      schema: {
        settings: { terms, from, to, takesUpdates, isNumbered: numbered !== undefined },
        description: `rows ${from + 1} to ${to} of ${terms}`,
      },
      create: (context) => new RankOperator(step, context),
      upserts: { needs: () => 'last' },
      keepsEmitted: true,
      words: {
        unbounded: {
          states: [takesUpdates ? 'the rows' : 'the top rows of each key'],
          remedy: 'Rank within windows, unless the keys are few.',
        },
        unkept: 'the ranked rows of',
      },
    };
  },
};
