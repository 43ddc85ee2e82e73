import { describe, expect, it } from 'vitest';
import { planOf } from '../../src/api/job.js';
import { fitted } from '../../src/checkpoint/resume/compatibility.js';
import { Discard } from '../../src/checkpoint/resume/discard.js';
import type { StepSnapshot } from '../../src/checkpoint/stored/snapshot.js';
import { fromVersion2 } from '../../src/checkpoint/stored/version-2.js';
import { csv, job, percentile, stdout, tumbling } from '../../src/index.js';
import { PROCESS } from '../../src/operators/process/descriptor.js';
import type { ProcessStep } from '../../src/operators/process/step.js';
import type { AggregatorSpec } from '../../src/operators/shared/aggregates.js';
import { WINDOW } from '../../src/operators/window/descriptor.js';
import type { WindowStep } from '../../src/operators/window/step.js';
import type { LogicalStep as Step } from '../../src/plan/logical.js';
import { lower } from '../../src/plan/lower.js';
import { isKeyed } from '../../src/plan/physical.js';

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

describe('an aggregate of a window that now reads another field', () => {
  const planFor = (field: 'cents' | 'items') =>
    planOf(
      job(import.meta.url, (flow) => {
        const orders = csv('orders.csv', { shop: 'int', cents: 'int', items: 'int', at: 'int' });
        const windows = flow.from('in', orders, { time: 'at' }).keyBy('shop').window(tumbling('1s'));
        windows.aggregate('medians', { median: percentile(field, 0.5) }).to('out', stdout());
      }),
      undefined,
    );
  function restored(inFlight: object | undefined, discard: string[]): string[] {
    const { schema } = planFor('cents').steps.find(isKeyed)!;
    const steps = [
      { kind: 'keyed', id: 'medians', schema, slots: ['#windows'], versions: new Map(), segments: [] },
      { kind: 'input', id: 'medians', parts: [{ from: 0, to: 256, start: 0, end: 0, highest: 0, inFlight }] },
    ];
    const options = { location: 'jobs/a', discard: new Discard(discard, { checkpoint: 1 }), warn() {} };
    return fitted({ checkpoint: 1, steps } as never, planFor('items'), options).steps.map(({ kind }) => kind);
  }

  it('is discarded alone after a clean stop', () => {
    expect(restored(undefined, ['medians'])).toEqual(['keyed', 'input']);
  });

  it('is not given the partial aggregates of the old field that were in flight', () => {
    const inFlight = { file: 'f', sizeBytes: 1 };
    expect(restored(inFlight, ['medians'])).toEqual([]);
    expect(() => restored(inFlight, [])).toThrow(/is now of 'items', and it holds records on their way.*stop/s);
  });
});
