import { describe, expect, it } from 'vitest';
import {
  checkRestorable,
  type KeyedSnapshot,
  mergeSnapshots,
  type StepSnapshot,
  segmentsFor,
} from '../../src/checkpoint/snapshot.js';
import type { AggregatorSpec, ProcessStep, Step, WindowStep } from '../../src/core/plan.js';

const segment = (file: string, from: number, to: number) => ({ file, from, to, sizeBytes: 100, weight: 1 });
const split = (name: string) => ({ name, position: 1, watermark: 0, isDone: false });
const keyed = (id: string, signature: string, slots: string[]): KeyedSnapshot => ({
  kind: 'keyed',
  id,
  signature,
  slots,
  watermark: 0,
  segments: [],
});

it("merges the workers' parts of each step, under the lowest watermark", () => {
  const totals = keyed('totals', '', ['total']);
  const parts = [0, 1].flatMap((n): StepSnapshot[] => [
    { kind: 'source', id: 'in', watermark: 9 - n, splits: [split(`split ${n}`)] },
    { ...totals, watermark: 5 + n, segments: [segment(`old ${n}`, n, n + 1), segment(`new ${n}`, n, n + 1)] },
  ]);
  const segments = [segment('old 0', 0, 1), segment('new 0', 0, 1), segment('old 1', 1, 2), segment('new 1', 1, 2)];
  expect(mergeSnapshots(parts)).toEqual([
    { kind: 'source', id: 'in', watermark: 8, splits: [split('split 0'), split('split 1')] },
    { ...totals, watermark: 5, segments },
  ]);
});

it('gives a partition only its own key groups of each segment', () => {
  const segments = [segment('a', 0, 86), segment('b', 0, 128), segment('c', 128, 256), segment('d', 171, 256)];
  expect(segmentsFor(segments, { from: 86, to: 171 })).toMatchObject([
    { file: 'b', from: 86, to: 128 },
    { file: 'c', from: 128, to: 171 },
  ]);
});

describe('resuming', () => {
  const value = { kind: 'value', ttl: undefined } as const;
  const source = { kind: 'source', id: 'in' } as Step;
  const sink = { kind: 'sink', id: 'out' } as Step;
  const totals: ProcessStep = {
    kind: 'process',
    id: 'totals',
    inputs: [],
    key: ['user'],
    state: { total: value },
    broadcast: [],
    order: 'arrival',
    onRecord() {},
    onTimer: undefined,
  };
  const window = { kind: 'tumbling', sizeMs: 1000, offsetMs: 0 } as const;
  const aggregate = (n: AggregatorSpec) => ({ kind: 'aggregate', columns: { n }, finish: undefined }) as const;
  const counts: WindowStep = {
    kind: 'window',
    id: 'counts',
    inputs: [],
    key: ['user'],
    window,
    fn: aggregate({ kind: 'count' }),
    clock: 'event',
    latenessMs: 0,
    trigger: undefined,
    evictor: undefined,
  };
  const plan: Record<string, Step | undefined> = { in: source, totals, counts, out: sink };
  // Signatures are stored, so they are spelt out.
  const snapshots: StepSnapshot[] = [
    { kind: 'source', id: 'in', watermark: 0, splits: [] },
    keyed('totals', 'keyBy("user") process', ['value total']),
    keyed('counts', 'keyBy("user") tumbling(1000ms, offset 0ms) {"n": count}', ['#windows']),
    { kind: 'sink', id: 'out', prepared: ['file'] },
    { kind: 'sink', id: 'gone, with nothing to commit', prepared: [] },
  ];
  const resume = (changes: typeof plan) => () =>
    checkRestorable(
      snapshots,
      { steps: Object.values({ ...plan, ...changes }).flatMap((step) => step ?? []) },
      'jobs/a',
    );

  it('accepts the same job, and one with more steps or states', () => {
    expect(resume({})).not.toThrow();
    expect(
      resume({ more: { ...counts, id: 'more' }, totals: { ...totals, state: { last: value, total: value } } }),
    ).not.toThrow();
  });

  it.each<[string, string, Step | undefined, string]>([
    ['a lost source', 'in', undefined, 'position of a source'],
    ['a lost sink with output to commit', 'out', undefined, 'output to commit'],
    ['a lost keyed step', 'totals', undefined, 'state of a step'],
    ['a step of another kind', 'totals', { ...sink, id: 'totals' }, 'state of a step'],
    ['a lost state', 'totals', { ...totals, state: { sum: value } }, "the value state 'total'"],
    [
      'a state of another kind',
      'totals',
      { ...totals, state: { total: { ...value, kind: 'map' } } },
      "value state 'total'",
    ],
    ['another key', 'totals', { ...totals, key: ['user', 'day'] }, 'is now keyBy."user","day"'],
    ['another window', 'counts', { ...counts, window: { ...window, offsetMs: 5 } }, 'is now .*offset 5ms'],
    ['another aggregate', 'counts', { ...counts, fn: aggregate({ kind: 'sum', of: 'n' }) }, 'is now .*sum'],
  ])('refuses %s, naming the folder and the step', (_, id, step, problem) => {
    expect(resume({ [id]: step })).toThrow(new RegExp(`in jobs/a does not fit.*${problem}.*step: ${id}`, 's'));
  });
});
