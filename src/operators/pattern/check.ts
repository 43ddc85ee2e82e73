import { MillraceError, show } from '../../base/errors.js';
import { MAX_STAGES, type PatternStep } from './step.js';

/** Refuses the patterns that the operator cannot run. */
export function checkStages({ stages, withinMs }: Pick<PatternStep, 'stages' | 'withinMs'>): void {
  if (stages.length > MAX_STAGES) {
    throw new MillraceError(
      `The pattern has ${stages.length} stages, and the limit is ${MAX_STAGES}. Write stages that are alike as one that repeats.`,
    );
  }
  for (const [i, { name, isOptional, notNext, notFollowedBy }] of stages.entries()) {
    if (stages.findIndex((other) => other.name === name) < i) {
      throw new MillraceError(`Two stages of the pattern are named ${show(name)}. Give each its own name.`);
    }
    if (isOptional && notNext.length + notFollowedBy.length > 0) {
      throw new MillraceError(
        `The stage ${show(name)} is optional, so notNext and notFollowedBy cannot follow it. Put them before it.`,
      );
    }
    if (notFollowedBy.length > 0 && withinMs === Infinity && stages.slice(i + 1).every((later) => later.isOptional)) {
      throw new MillraceError(
        `The pattern may end with the notFollowedBy after ${show(name)}. Give it a \`within\`, which says how long to wait.`,
      );
    }
  }
}
