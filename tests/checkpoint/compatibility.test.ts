import { describe, expect, it } from 'vitest';
import { fitted } from '../../src/checkpoint/resume/compatibility.js';
import { Discard } from '../../src/checkpoint/resume/discard.js';
import type { StepSnapshot } from '../../src/checkpoint/stored/snapshot.js';
import { fromVersion2 } from '../../src/checkpoint/stored/version-2.js';
import { PROCESS } from '../../src/operators/process/descriptor.js';
import type { ProcessStep } from '../../src/operators/process/step.js';
import type { AggregatorSpec } from '../../src/operators/shared/aggregates.js';
import { WINDOW } from '../../src/operators/window/descriptor.js';
import type { WindowStep } from '../../src/operators/window/step.js';
import type { LogicalStep as Step } from '../../src/plan/logical.js';
import { lower } from '../../src/plan/lower.js';

const keyed = (id: string, signature: string, slots: string[]) =>
  ({ kind: 'keyed', id, signature, slots, versions: new Map(), segments: [] }) as unknown as StepSnapshot;

describe('resuming', () => {
  const value = { kind: 'value', ttl: undefined, version: 0, migrate: undefined } as const;
  const source = { kind: 'source', id: 'in' } as Step;
  const sink = { kind: 'sink', id: 'out' } as Step;
  const totals: ProcessStep = {
    kind: 'keyed',
    type: PROCESS,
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
    kind: 'keyed',
    type: WINDOW,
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
  const plan: Record<string, Step | undefined> = {
    in: source,
    totals,
    counts,
    out: sink,
    screen: { ...sink, id: 'screen' },
  };
  // As a manifest of version 2 has them.
  const snapshots: StepSnapshot[] = [
    { kind: 'source', id: 'in', watermark: 0, splits: [] },
    keyed('totals', 'keyBy("user") process', ['value total']),
    keyed('counts', 'keyBy("user") tumbling(1000ms, offset 0ms) {"n": count}', ['#windows']),
    { kind: 'sink', id: 'out', prepared: ['file'] },
    {
      kind: 'input',
      id: 'screen',
      parts: [{ from: 0, to: 256, start: 0, end: 0, highest: 0, inFlight: { file: 'f', sizeBytes: 1 } }],
    },
    { kind: 'sink', id: 'screen', prepared: [] },
    { kind: 'sink', id: 'gone, with nothing to commit', prepared: [] },
  ];
  const resume = (changes: typeof plan) => () =>
    fitted(
      fromVersion2({ checkpoint: 1, id: '', run: '', isFinished: false, steps: snapshots }),
      lower({ steps: Object.values({ ...plan, ...changes }).flatMap((step) => step ?? []), metrics: [] }),
      { location: 'jobs/a', discard: new Discard([], { checkpoint: 1 }), warn() {} },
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
    ['a lost sink with records in flight', 'screen', undefined, 'records on their way'],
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
