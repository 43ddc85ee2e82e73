import type { OperatorType } from '../../plan/descriptor.js';
import { PatternOperator } from './pattern.js';
import { describePattern, type PatternStep, settingsOf } from './step.js';

export const PATTERN: OperatorType<PatternStep> = {
  name: 'pattern',
  kind: 'pattern',
  describe(step) {
    const settings = settingsOf(step);
    const expires = step.withinMs < Infinity;
    return {
      schema: {
        settings: { ...settings, ...(step.terms && { terms: step.terms }) },
        description: describePattern(settings),
      },
      create: (context) => new PatternOperator(step, context),
      time: { waitsForWatermark: true, expiresByWatermark: expires, isClosedByEnd: true },
      upserts: { needs: () => 'last' },
      words: {
        unbounded: { states: expires ? [] : ['the attempts to match'], remedy: 'Give the pattern a `within`.' },
        unkept: 'the attempts to match of',
      },
      afterThrow: 'retry',
    };
  },
};
