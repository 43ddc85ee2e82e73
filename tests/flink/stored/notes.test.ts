import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ClusterNotes } from '../../../src/flink/stored/notes.js';

test('the notes of version 1 are read', async () => {
  const notes = new ClusterNotes(join(import.meta.dirname, 'version-1'));
  const job = '0123456789abcdef0123456789abcdef';
  expect(await notes.latestClaim()).toEqual({
    number: 2,
    claim: { job, flink: 'http://localhost:8081', name: 'job.ts', startedAt: 1_700_000_000_000 },
  });
  expect(await notes.latestReport(job)).toMatchObject({ isLast: true, restartsInRow: 1, failure: { place: { step: 'orders' } } });
  expect(await notes.latestReport('another job')).toBeUndefined();
  expect(await notes.read('requests', 'first')).toEqual({ job, kind: 'savepoint', path: '/shared/savepoint' });
  expect(await notes.read('replies', 'first')).toStrictEqual({ value: undefined });
  expect(await notes.list('reserved')).toEqual(['5-2']);
});
