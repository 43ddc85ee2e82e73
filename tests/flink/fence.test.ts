import { readdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { within } from '../../src/base/async/within.js';
import { checkpointsIn, writeManifest } from '../../src/checkpoint/stored/manifest.js';
import { Fence } from '../../src/flink/slot/fence.js';
import { sharedFiles } from '../../src/flink/slot/shared-files.js';
import { Verdicts } from '../../src/flink/slot/verdicts.js';
import { ClusterNotes } from '../../src/flink/stored/notes.js';
import { folderWith } from '../harness/child.js';

const claimOf = (job: string) => ({ job, flink: 'http://127.0.0.1:1', name: 'job.ts', startedAt: 0 });
const manifestOf = (checkpoint: number) => ({
  checkpoint,
  id: `a-${checkpoint}`,
  run: 'a',
  isFinished: false,
  steps: [],
});

async function submitted() {
  const folder = folderWith();
  const notes = new ClusterNotes(folder);
  await notes.claim(1, claimOf('job'));
  await writeManifest(notes.store, manifestOf(4));
  /** A leader that has lost throws here, where a real one would end. */
  const leader = (obtain = async () => {}, job = 'job') =>
    Fence.take({ notes, job, verdicts: { obtain }, lost: (error) => Promise.reject(error) });
  return { folder, notes, leader };
}

describe('a leader that has been replaced', () => {
  test('writes no manifest, and is not shown what it could remove', async () => {
    const { folder, notes, leader } = await submitted();
    const former = await leader();
    const files = sharedFiles(notes.store, { checkClaim: () => former.check(), usedElsewhere: async () => [] });
    await writeManifest(files, manifestOf(5));
    await leader();
    await expect(writeManifest(files, manifestOf(6))).rejects.toThrow('taken over');
    await expect(files.list()).rejects.toThrow('taken over');
    expect(checkpointsIn(readdirSync(folder))).toEqual([4, 5]);
  });

  test('while it writes a manifest does not go on to commit, and its successor skips that number', async () => {
    const { notes, leader } = await submitted();
    const former = await leader();
    await former.approve(5);
    let unsettled: number | undefined;
    const checkClaim = async () => {
      await former.check();
      unsettled ??= await (await leader()).settle();
    };
    const files = sharedFiles(notes.store, { checkClaim, usedElsewhere: async () => [] });
    await expect(writeManifest(files, manifestOf(5))).rejects.toThrow('taken over');
    expect(unsettled).toBe(5);
  });

  test('or is cut off does not begin a restart', async () => {
    const { leader } = await submitted();
    let verdict = Promise.resolve();
    const former = await leader(() => verdict);
    verdict = new Promise(() => {});
    expect(await within(100, former.settle())).toBeUndefined();
    verdict = Promise.resolve();
    await leader();
    await expect(former.settle()).rejects.toThrow('taken over');
  });

  test('before its claim cannot outbid its successor', async () => {
    const { leader } = await submitted();
    let successor: Fence | undefined;
    const paused = leader(async () => {
      await leader();
      successor = await leader();
    });
    await expect(paused).rejects.toThrow('taken over');
    await successor!.check();
  });

  test("by another job's does not take the storage back", async () => {
    const { notes, leader } = await submitted();
    await notes.claim(2, claimOf('other'));
    await expect(leader()).rejects.toThrow('Another job has been submitted');
  });
});

test('a checkpoint that Flink has approved after its attempt failed is skipped, and never published', async () => {
  const { folder, notes, leader } = await submitted();
  const former = await leader();
  expect(await former.settle()).toBe(0);
  await former.approve(5);
  const successor = await leader();
  expect(await successor.settle()).toBe(5);
  expect(checkpointsIn(readdirSync(folder))).toEqual([4]);
  await successor.removeReservations();
  expect(await notes.list('reserved')).toEqual([]);
});

test('a leader that does not see the first claim says that the storage is not shared', async () => {
  const parts = { notes: new ClusterNotes(folderWith()), job: 'job', verdicts: undefined, lost: undefined };
  await expect(Fence.take(parts)).rejects.toThrow('that all machines share');
});

test("the leader's listing leaves out the files that other slots use", async () => {
  const { store } = new ClusterNotes(folderWith({ 'theirs.segment': '', 'unused.segment': '' }));
  const files = sharedFiles(store, { checkClaim: async () => {}, usedElsewhere: async () => ['theirs.segment'] });
  expect(await files.list()).toEqual(['unused.segment']);
});

describe('a verdict', () => {
  function waiting() {
    const events: string[] = [];
    const verdicts = new Verdicts((id) => events.push(`answer ${id}`), 60_000);
    void verdicts.obtain().then(() => events.push('verdict'));
    return { events, verdicts };
  }

  test('comes only for a checkpoint that was answered after it was asked for', async () => {
    const { events, verdicts } = waiting();
    verdicts.noteComplete(6);
    verdicts.noteTrigger(7);
    await setImmediate();
    expect(events).toEqual(['answer 7']);
    verdicts.noteComplete(7);
    await setImmediate();
    expect(events.at(-1)).toBe('verdict');
  });

  test('that does not come is asked for again at the next trigger', async () => {
    const { events, verdicts } = waiting();
    for (const note of [() => verdicts.noteTrigger(7), () => verdicts.noteTrigger(8), () => verdicts.noteComplete(8)]) {
      note();
      await setImmediate();
    }
    expect(events).toEqual(['answer 7', 'answer 8', 'verdict']);
  });

  test('that nothing needs is answered anyway, unless Flink has given it up', () => {
    vi.useFakeTimers();
    const answered: number[] = [];
    const verdicts = new Verdicts((id) => answered.push(id), 1000);
    verdicts.noteTrigger(1);
    vi.advanceTimersByTime(1000);
    verdicts.noteTrigger(2);
    verdicts.noteAborted(2);
    vi.advanceTimersByTime(1000);
    vi.useRealTimers();
    expect(answered).toEqual([1]);
  });
});
