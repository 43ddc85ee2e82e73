/** The files are those of the kernel's cgroup-v2.rst and cgroup-v1/memory.rst. */
import { beforeEach, expect, test, vi } from 'vitest';
import { defaultMemoryBytes, defaultWorkers, usableMemoryBytes } from '../../src/runtime/settings/default-size.js';
import { settingsOf } from '../../src/runtime/settings/options.js';
import { folderWith } from '../harness/child.js';

const MB = 2 ** 20;
const machine = vi.hoisted(() => ({ sizeBytes: 0 }));
vi.mock('node:os', async (original) => ({ ...(await original<object>()), totalmem: () => machine.sizeBytes }));
beforeEach(() => {
  machine.sizeBytes = 8192 * MB;
});

type Files = Record<string, string>;

const member = (...lines: string[]): Files => ({ 'proc/self/cgroup': `${lines.join('\n')}\n` });
const file = (path: string, value: number | string): Files => ({
  [`sys/fs/cgroup/${path}`]: `${typeof value === 'number' ? value * MB : value}\n`,
});
const max = (group: string, value: number | string): Files => file(`${group}/memory.max`, value);
const limit = (group: string, value: number | string): Files => file(`memory/${group}/memory.limit_in_bytes`, value);
const NO_LIMIT = '9223372036854771712';

test.each<[string, number, ...Files[]]>([
  ['no control groups', 8192],
  ['version 2, by default', 8192, member('0::/a'), max('a', 'max'), file('a/memory.high', 'max')],
  ['version 2, in a namespace of its own', 512, member('0::/'), max('.', 512)],
  ['version 2, with more than the machine has', 8192, member('0::/a'), max('a', 16_384)],
  ['version 2, under a stricter parent', 256, member('0::/a/b'), max('a', 256), max('a/b', 'max')],
  ['version 2, throttled below its limit', 400, member('0::/a'), max('a', 512), file('a/memory.high', 400)],
  ['version 2, beside a limited group', 8192, member('0::/a/b'), max('a/c', 256)],
  ['version 1, by default', 8192, member('4:memory:/a'), limit('a', NO_LIMIT)],
  ['version 1, under a limited parent', 512, member('4:memory:/a/b'), limit('a', 512), limit('a/b', NO_LIMIT)],
  ['version 1, with its group mounted as the root', 512, member('4:memory:/docker/abc', '0::/'), limit('.', 512)],
  ['version 1, with a reservation', 8192, member('4:memory:/a'), file('memory/a/memory.soft_limit_in_bytes', 128)],
  [
    'version 1, under a limited parent that it cannot see',
    512,
    member('4:memory:/task/abc'),
    limit('.', NO_LIMIT),
    file('memory/memory.stat', `rss 0\nhierarchical_memory_limit ${512 * MB}\nhierarchical_memsw_limit ${NO_LIMIT}`),
  ],
])('%s: %i of 8192 MB are usable', (_, sizeMb, ...files) => {
  expect(usableMemoryBytes(folderWith(Object.assign({}, ...files)))).toBe(sizeMb * MB);
});

test.each([
  [128, 16, 1, 16],
  [256, 16, 1, 32],
  [512, 2, 2, 128],
  [512, 16, 3, 96],
  [1024, 2, 2, 384],
  [4096, 16, 16, 1024],
  [1_000_000, 512, 256, 1024],
])('%i MB and %i cores give %i workers and %i MB', (sizeMb, cores, workers, memoryMb) => {
  expect(defaultWorkers(sizeMb * MB, cores)).toBe(workers);
  expect(defaultMemoryBytes(workers, sizeMb * MB)).toBe(memoryMb * MB);
});

test('a job on a small machine gets those defaults, and a simulation gets the same on any', () => {
  machine.sizeBytes = 256 * MB;
  expect(settingsOf({})).toEqual(settingsOf({ workers: 1, memory: '32MB' }));
  expect(settingsOf({ memory: '1000MB' }).mailboxBytes).toBe(100 * MB);
  expect(settingsOf({ workers: 2 }, 1)).toEqual(settingsOf({ workers: 2, memory: '1GB' }));
});
