import { expect, test } from 'vitest';
import { addRecord, copyAttempt, EMPTY, recordsOf } from '../../../src/operators/pattern/attempts.js';
import { queued } from '../../../src/operators/pattern/skip.js';
import type { Stage } from '../../../src/operators/pattern/step.js';

/** Each match is given as the stages that took the records 0, 1, 2 and so on. */
function firstToLeave(matches: number[][], isReluctant: boolean): number[] {
  const finished: number[] = [];
  for (const match of matches) {
    const at = copyAttempt(EMPTY, 0, finished, 0);
    for (const [number, stage] of match.entries()) addRecord(finished, at, stage, number);
  }
  const stages = [{ isReluctant }, {}] as Stage[];
  return recordsOf(queued([], finished, stages), 0).map(({ stage }) => stage);
}

test('of two matches with the same records, a reluctant stage prefers the one in which it takes fewer', () => {
  const [more, fewer] = [
    [0, 0, 1],
    [0, 1, 1],
  ];
  expect(firstToLeave([fewer, more], false)).toEqual(more);
  expect(firstToLeave([more, fewer], true)).toEqual(fewer);
});
