/** `files` as the workers of a cluster use it. The test stands in for their slots. */
import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { files } from '../../src/connectors/files/file-sink.js';
import { folderWith } from '../harness/child.js';

function contextOf(attempt: string, { worker = 0, checkClaim = async () => {}, ended = new AbortController() } = {}) {
  const cluster = { attemptName: async () => attempt, checkClaim };
  return { step: 'out', run: 'a', worker, workers: 2, bufferBytes: 1000, signal: ended.signal, cluster };
}

async function prepareIn(folder: string, attempt: string) {
  const [sink, context] = [files(folder), contextOf(attempt)];
  await sink.abandon(context);
  const writer = await sink.open(context);
  writer.write([{ attempt }]);
  const prepared = await writer.prepare(1);
  return () => sink.commit([prepared], context);
}

const published = (folder: string) => readdirSync(folder).filter((name) => !name.startsWith('.'));

test("a worker that wakes after a failover leaves its successor's output alone", async () => {
  const folder = folderWith();
  const commit = await prepareIn(folder, 'successor');
  const checkClaim = () => Promise.reject(new Error('taken over'));
  await expect(files(folder).abandon(contextOf('former', { checkClaim }))).rejects.toThrow('taken over');
  await commit();
  expect(published(folder)).toHaveLength(1);
});

test('so does one that stalls just after its claim was checked', async () => {
  const folder = folderWith();
  let commit: () => Promise<void>;
  const checkClaim = async () => {
    commit = await prepareIn(folder, 'successor');
  };
  await files(folder).abandon(contextOf('former', { checkClaim }));
  await commit();
  expect(published(folder)).toHaveLength(1);
});

test("a worker refuses a folder that is not the first worker's, even if it was in an earlier attempt", async () => {
  const root = folderWith();
  const sink = files(join(root, 'out'));
  await sink.abandon(contextOf('first'));
  await sink.open(contextOf('first', { worker: 1 }));
  await expect(sink.open(contextOf('second', { worker: 1 }))).rejects.toThrow('do not share the folder');
  renameSync(join(root, 'out'), join(root, 'elsewhere'));
  await expect(sink.open(contextOf('first', { worker: 1 }))).rejects.toThrow('do not share the folder');
});

test('the marker goes when the attempt ends, and an embedded job has none', async () => {
  const [folder, ended] = [folderWith(), new AbortController()];
  const before = readdirSync(folder);
  await files(folder).abandon(contextOf('first', { ended }));
  expect(readdirSync(folder)).toHaveLength(before.length + 1);
  ended.abort();
  await files(folder).abandon({ ...contextOf('second'), cluster: undefined });
  await files(folder).open({ ...contextOf('second', { worker: 1 }), cluster: undefined });
  expect(readdirSync(folder)).toEqual(before);
});
