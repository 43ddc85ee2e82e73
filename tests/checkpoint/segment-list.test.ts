import { expect, test } from 'vitest';
import { SegmentList } from '../../src/checkpoint/store/segment-list.js';

const segment = (weight: number, sizeBytes: number) => ({ file: `${weight}`, from: 0, to: 256, weight, sizeBytes });

test.each([
  ['all but one of its entries have been deleted', [segment(1_000_000, 5e7), segment(1_999_998, 2e7)]],
  ['a small state has been dropped', [segment(1, 12_000), segment(2, 100)]],
])('a partition at rest is compacted if %s, though a busy one would wait', (_, segments) => {
  expect(new SegmentList(segments).beginMerge(false)).toBeUndefined();
  expect(new SegmentList(segments).beginMerge(true)).toMatchObject({ segments, isWhole: true });
});

test('a partition at rest is not rewritten for a few changes', () => {
  expect(new SegmentList([segment(1_000_000, 5e7), segment(100_000, 5e6)]).beginMerge(true)).toBeUndefined();
});

test.each([
  ['sooner if the last merge freed room', 5e7, true],
  ['no sooner while the state only grows', 1e8, false],
])('spilled state is compacted %s', (_, mergedBytes, isDue) => {
  const list = new SegmentList([segment(1000, 5e7), segment(1000, 5e7)].map((ref) => ({ ...ref, isStored: true })));
  list.beginMerge(false)!.end(segment(1000, mergedBytes));
  list.add(segment(700, mergedBytes * 0.7));
  list.noteWriteBack('begun');
  list.noteWriteBack('ended');
  expect(list.beginMerge(false) !== undefined).toBe(isDue);
});
