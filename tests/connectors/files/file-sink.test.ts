import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { files } from '../../../src/connectors/files/index.js';
import type { ConnectorContext } from '../../../src/contracts/connector.js';
import { context, fileWith, temporaryFolder } from '../drive.js';

/** Writes and prepares on a writer of its own, and returns what a checkpoint would store. */
async function prepare(dir: string, checkpoint: number, records: unknown[], where: Partial<ConnectorContext> = {}) {
  const writer = await files(dir).open(context(where));
  await writer.write(records);
  const prepared = await writer.prepare?.(checkpoint);
  await writer.close?.();
  return structuredClone(prepared);
}

const commit = (dir: string, prepared: unknown[]) => files(dir).commit?.(prepared, context());
const hidden = (dir: string): string[] => readdirSync(dir).filter((name) => !name.endsWith('.jsonl'));

function published(dir: string): unknown[] {
  const names = readdirSync(dir).filter((name) => name.endsWith('.jsonl'));
  const text = names
    .sort()
    .map((name) => readFileSync(join(dir, name), 'utf8'))
    .join('');
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

test('records appear only when committed, in checkpoint order', async () => {
  const dir = join(temporaryFolder(), 'new', 'out');
  const writer = await files(dir).open(context({ worker: 1 }));
  await writer.write([1]);
  await writer.write([2]);
  const ninth = await writer.prepare?.(9);
  await writer.write([4]);
  const tenth = await prepare(dir, 10, [3]);
  expect(readdirSync(dir).map((name) => name[0])).toEqual(['.', '.', '.']);
  expect(published(dir)).toEqual([]);
  await commit(dir, [tenth, ninth]);
  await writer.close?.();
  expect(published(dir)).toEqual([1, 2, 3]);
  expect(hidden(dir)).toEqual([]);
});

test('a checkpoint without records makes no file', async () => {
  const dir = temporaryFolder();
  expect(await prepare(dir, 1, [])).toBeUndefined();
  expect(readdirSync(dir)).toEqual([]);
});

test.each([
  ['after prepare', false, 0],
  ['before commit', true, 0],
  ['in mid-commit', true, 1],
  ['after commit', true, 3],
])('a crash %s, and another in recovery, leave each record once', async (_, isComplete, committedCount) => {
  const dir = temporaryFolder();
  const prepared = await Promise.all([0, 1, 2].map((worker) => prepare(dir, 1, [worker], { worker, workers: 3 })));
  const unprepared = await files(dir).open(context({ worker: 2, workers: 3 }));
  await unprepared.write([3]);
  await commit(dir, prepared.slice(0, committedCount));

  const restored = isComplete ? prepared : [];
  await commit(dir, restored.slice(0, 2));
  await commit(dir, restored);
  await files(dir).abandon?.(context());
  await commit(dir, [await (isComplete ? prepare(dir, 2, [3]) : prepare(dir, 1, [0, 1, 2, 3]))]);
  expect(published(dir)).toEqual([0, 1, 2, 3]);
  expect(hidden(dir)).toEqual([]);
  await unprepared.close?.();
});

test('a repeated commit does not bring back what a consumer has taken', async () => {
  const dir = temporaryFolder();
  const prepared = [await prepare(dir, 1, [1])];
  await commit(dir, prepared);
  rmSync(join(dir, readdirSync(dir)[0]!));
  await commit(dir, prepared);
  expect(readdirSync(dir)).toEqual([]);
  rmSync(dir, { recursive: true });
  await expect(commit(dir, prepared)).resolves.toBeUndefined();
});

test('runs, steps and repeated checkpoint numbers share a folder without harm', async () => {
  const dir = temporaryFolder();
  const others = [{ run: 'run12' }, { step: '../step' }, { step: 'step-2' }, { step: 'x'.repeat(5000) }];
  const prepared = await Promise.all(others.map((where, n) => prepare(dir, 1, [n], where)));
  await prepare(dir, 1, ['abandoned']);
  await files(dir).abandon?.(context());
  await commit(dir, [...prepared, await prepare(dir, 1, [4]), await prepare(dir, 1, [5])]);
  expect(published(dir).sort()).toEqual([0, 1, 2, 3, 4, 5]);
  expect(hidden(dir)).toEqual([]);
});

test('a prepared file is published though its folder has moved, or the job now writes elsewhere', async () => {
  const [first, moved, other] = ['first', 'moved', 'other'].map((name) => join(temporaryFolder(), name)) as [
    string,
    string,
    string,
  ];
  const prepared = [await prepare(first, 1, [1])];
  renameSync(first, moved);
  await commit(moved, prepared);
  await commit(other, [await prepare(moved, 2, [2])]);
  expect(published(moved)).toEqual([1, 2]);
});

test('a path that is no folder is refused', async () => {
  const path = fileWith('');
  await expect(files(path).open(context())).rejects.toThrow(`Cannot write results to ${path}`);
  expect(() => files('')).toThrow('needs the path of a folder');
});
