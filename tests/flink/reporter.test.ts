import { expect, test } from 'vitest';
import { Reporter } from '../../src/flink/slot/reporter.js';
import { ClusterNotes } from '../../src/flink/stored/notes.js';
import { folderWith } from '../harness/child.js';

test('a job fails once Flink has restarted it ten times with no checkpoint, even if it never came to run', async () => {
  const notes = new ClusterNotes(folderWith());
  let number = 0;
  const start = async () => {
    const earlier = await notes.latestReport('job');
    const reporter = new Reporter({ notes, job: 'job', number: ++number, filesRoots: [], earlier });
    await reporter.countStart();
    return reporter;
  };
  for (let i = 0; i < 5; i++) await start();
  const fruitful = await start();
  const board = { read: () => ({ checkpoints: 1 }), counters: { memory: [] }, throughput: { points: [] } };
  fruitful.begin(board, () => '');
  await fruitful.end(undefined);
  for (let i = 0; i < 10; i++) await start();
  await expect(start()).rejects.toThrow('restarted the job 10 times with no checkpoint');
});
