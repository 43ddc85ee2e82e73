import { expect, test, vi } from 'vitest';
import { Warnings } from '../../src/cli/run/warnings.js';
import type { Status } from '../../src/monitor/types.js';

function statusWith(late: number, ...warnings: string[]): Status {
  const rejects: Status['rejects'] = late === 0 ? [] : [{ step: 'per-minute', reason: 'late', count: late }];
  return { rejects, warnings } as Partial<Status> as Status;
}

test('a warning that counts late records is not shown while its count can still change', () => {
  using write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const warnings = new Warnings();
  warnings.showSettled(statusWith(0, 'settled'));
  warnings.showSettled(statusWith(1, 'settled', '1 record was late'));
  expect(write.mock.calls).toEqual([[expect.stringContaining('settled')]]);
  warnings.show(['settled', '2 records were late']);
  expect(write.mock.calls.slice(1)).toEqual([[expect.stringContaining('2 records were late')]]);
});
