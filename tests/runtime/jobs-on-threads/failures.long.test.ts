import { expect, test } from 'vitest';
import { Child, folderWith, rows } from '../../harness/child.js';
import { jobFile } from '../../harness/scene.js';

interface Outcome {
  readonly fault: string;
  readonly left: { threads: number };
}

const failed = (fault: string, step: string) => ({
  fault,
  state: 'failed',
  name: 'MillraceError',
  problem: `Error: ${fault} went wrong`,
  step,
});
const died = (fault: string, detail: string) => ({
  fault,
  state: 'failed',
  name: 'MillraceError',
  problem: expect.stringMatching(new RegExp(`^A thread of the job died.*${detail}`)),
});

test.each([
  ['a worker that dies', [died('exit', '3'), died('uncaught', 'uncaught went wrong')]],
  ['a source that throws', [failed('read', 'numbers')]],
  [
    'a sink that fails',
    [
      { ...failed('open', 'out'), state: undefined },
      ...['write', 'prepare', 'commit', 'close'].map((fault) => failed(fault, 'out')),
    ],
  ],
])('%s fails the job, which leaves no thread, file or listener, and prints nothing', async (_, expected) => {
  // Node opens some descriptors for good on first use, so a healthy run sets the baseline.
  const faults = ['none', ...expected.map(({ fault }) => fault)];
  const { code, stdout, stderr } = await new Child(folderWith(), [process.execPath, jobFile('host.js'), ...faults])
    .ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const outcomes = rows<Outcome>(stdout);
  const left = { ...outcomes[0]!.left, threads: 0, listeners: 0 };
  const stopped = { fault: 'none', state: 'stopped' };
  expect(outcomes).toEqual([stopped, ...expected].map((outcome) => ({ ...outcome, left })));
});
