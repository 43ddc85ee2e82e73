import { expect, it } from 'vitest';
import { mergeSnapshots, type StepSnapshot, segmentsFor } from '../../src/checkpoint/stored/snapshot.js';

const segment = (file: string, from: number, to: number) => ({ file, from, to, sizeBytes: 100, weight: 1 });
const split = (name: string) => ({ name, position: 1, watermark: 0, isDone: false });

it("merges the workers' parts of each step, under the lowest watermark", () => {
  const totals = { kind: 'keyed', id: 'totals', schema: {} as never, slots: ['total'], versions: new Map() } as const;
  const parts = [0, 1].flatMap((n): StepSnapshot[] => [
    { kind: 'source', id: 'in', watermark: 9 - n, splits: [split(`split ${n}`)] },
    { ...totals, segments: [segment(`old ${n}`, n, n + 1), segment(`new ${n}`, n, n + 1)] },
  ]);
  const segments = [segment('old 0', 0, 1), segment('new 0', 0, 1), segment('old 1', 1, 2), segment('new 1', 1, 2)];
  expect(mergeSnapshots(parts)).toEqual([
    { kind: 'source', id: 'in', watermark: 8, splits: [split('split 0'), split('split 1')] },
    { ...totals, segments },
  ]);
});

it('gives a partition only its own key groups of each segment', () => {
  const segments = [segment('a', 0, 86), segment('b', 0, 128), segment('c', 128, 256), segment('d', 171, 256)];
  expect(segmentsFor(segments, { from: 86, to: 171 })).toMatchObject([
    { file: 'b', from: 86, to: 128 },
    { file: 'c', from: 128, to: 171 },
  ]);
});
