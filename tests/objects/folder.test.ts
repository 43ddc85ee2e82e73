import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FolderStore } from '../../src/objects/folder.js';
import { folderWith } from '../harness/child.js';
import { bytesOf, errorOf, pathsIn, refusalOf, testContract } from './contract.js';

testContract({
  freshRoot: () => join(folderWith(), 'not yet made'),
  open: (location) => new FolderStore(location),
  raceRounds: 20,
});

test('a relative root is refused', async () => {
  expect(await refusalOf(() => new FolderStore('tables'))).toContain('is a relative path');
});

test('a write that fails has a cause, and leaves no temporary file', async () => {
  const root = folderWith({ 'taken/file': 'x' });
  const error = await errorOf(() => new FolderStore(root).write('taken', bytesOf('x')));
  expect(error.message).toContain(`Cannot write 'taken' to ${root}`);
  expect(error.cause).toBeInstanceOf(Error);
  expect(readdirSync(root)).toEqual(['taken']);
});

test('a listing does not follow a link to a folder', async () => {
  const root = folderWith({ mine: 'x' });
  symlinkSync(folderWith({ theirs: 'x' }), join(root, 'link'), 'junction');
  expect(await pathsIn(new FolderStore(root))).toEqual(['mine']);
});
