/** The errors of Windows and of odd mounts are played by a mock. */
import { open, rename } from 'node:fs/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { syncFolder } from '../../src/base/disk.js';
import { FolderStore } from '../../src/objects/folder.js';
import { folderWith } from '../harness/child.js';

vi.mock('node:fs/promises', async (original) => {
  const real = await original<typeof import('node:fs/promises')>();
  return { ...real, open: vi.fn(real.open), rename: vi.fn(real.rename) };
});
vi.mock('node:timers/promises', () => ({ setTimeout: async () => {} }));
afterEach(() => {
  vi.resetAllMocks();
  vi.unstubAllGlobals();
});

const failure = (code: string) => Object.assign(new Error(code), { code });
const runOn = (platform: string) => vi.stubGlobal('process', Object.create(process, { platform: { value: platform } }));
const hint = (store: FolderStore, text: string) => store.write('LATEST', Buffer.from(text), { isHint: true });

test('a folder that its mount cannot sync is no error, but a failing disk is', async () => {
  runOn('linux');
  const syncFailingWith = (code: string) => {
    vi.mocked(open).mockResolvedValueOnce({ sync: () => Promise.reject(failure(code)), close() {} } as never);
    return syncFolder('any');
  };
  for (const code of ['EINVAL', 'ENOTSUP', 'ENOSYS']) await syncFailingWith(code);
  await expect(syncFailingWith('EIO')).rejects.toThrow('EIO');
});

test('on Windows, a file that a reader has open is replaced once it is closed', async () => {
  const store = new FolderStore(folderWith({ LATEST: '1' }));
  runOn('win32');
  vi.mocked(rename).mockRejectedValueOnce(failure('EPERM')).mockRejectedValueOnce(failure('EBUSY'));
  await hint(store, '2');
  expect(await store.read('LATEST')).toEqual(new TextEncoder().encode('2'));
});

test.each([
  ['win32', 10],
  ['linux', 1],
])('on %s, a rename that is never allowed is tried %i times', async (platform, times) => {
  const store = new FolderStore(folderWith());
  runOn(platform);
  vi.mocked(rename).mockRejectedValue(failure('EPERM'));
  await expect(hint(store, '1')).rejects.toThrow('EPERM');
  expect(rename).toHaveBeenCalledTimes(times);
});
