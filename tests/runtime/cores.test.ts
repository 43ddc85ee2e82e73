/** The files and figures are those of the kernel's cgroup-v2.rst (`cpu.max`) and sched-bwc.rst (version 1). */
import { expect, test, vi } from 'vitest';
import { usableCores } from '../../src/runtime/settings/default-size.js';
import { folderWith } from '../harness/child.js';

const CORES = vi.hoisted(() => 16);

vi.mock('node:os', async (original) => ({ ...(await original<object>()), availableParallelism: () => CORES }));

type Files = Record<string, string>;

const member = (...lines: string[]): Files => ({ 'proc/self/cgroup': `${lines.join('\n')}\n` });
const max = (group: string, text: string): Files => ({ [`sys/fs/cgroup/${group}/cpu.max`]: `${text}\n` });
const cfs = (group: string, quota: number, period = 100_000): Files => ({
  [`sys/fs/cgroup/cpu/${group}/cpu.cfs_quota_us`]: `${quota}\n`,
  [`sys/fs/cgroup/cpu/${group}/cpu.cfs_period_us`]: `${period}\n`,
});

test.each<[string, number, ...Files[]]>([
  ['no control groups', CORES],
  ['version 2, in the root group, which has no cpu.max', CORES, member('0::/')],
  ['version 2, by default', CORES, member('0::/a'), max('a', 'max 100000')],
  ['version 2, in a namespace of its own', 2, member('0::/'), max('.', '200000 100000')],
  ['version 2, with another period', 4, member('0::/a'), max('a', '200000 50000')],
  ['version 2, with a fraction', 3, member('0::/a'), max('a', '210000 100000')],
  ['version 2, with more than the machine has', CORES, member('0::/a'), max('a', '6400000 100000')],
  ['version 2, under a stricter parent', 3, member('0::/a/b'), max('a', '300000 100000'), max('a/b', '800000 100000')],
  ['version 2, under a laxer parent', 2, member('0::/a/b'), max('a', '300000 100000'), max('a/b', '200000 100000')],
  ['version 2, beside a limited group', CORES, member('0::/a/b'), max('a/c', '100000 100000')],
  ['version 2, with a colon in the name', 2, member('0::/a.slice:cri:b'), max('a.slice:cri:b', '200000 100000')],
  ['version 2, with an empty file', CORES, member('0::/a'), max('a', '')],
  ['version 1, by default', CORES, member('4:cpu,cpuacct:/a'), cfs('a', -1)],
  ['version 1, with 250 ms in 250', 1, member('4:cpu,cpuacct:/a'), cfs('a', 250_000, 250_000)],
  ['version 1, with 1000 ms in 500', 2, member('4:cpuacct,cpu:/a'), cfs('a', 1_000_000, 500_000)],
  ['version 1, with 10 ms in 50', 1, member('4:cpu:/a'), cfs('a', 10_000, 50_000)],
  ['version 1, under a limited parent', 3, member('4:cpu:/a/b'), cfs('a', 300_000), cfs('a/b', -1)],
  ['version 1, with its group mounted as the root', 2, member('4:cpu,cpuacct:/docker/abc'), cfs('.', 200_000)],
  ['version 1, by other controllers', CORES, member('5:cpuset:/a', '4:cpuacct:/a', '3:cpu:/'), cfs('a', 100_000)],
  ['both versions', 5, member('4:cpu,cpuacct:/a', '1:name=systemd:/b', '0::/b'), cfs('a', 500_000)],
])('%s: %i of 16 cores are usable', (_, cores, ...files) => {
  expect(usableCores(folderWith(Object.assign({}, ...files)))).toBe(cores);
});
