import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';

/**
 * How many cores this process can keep busy. A container's CPU limit is a quota of time on all the machine's cores,
 * which Node 20 does not look at. A fraction of a core counts as one.
 */
export function usableCores(root: string = '/'): number {
  const read = (path: string): string => {
    try {
      return readFileSync(join(root, path), 'utf8');
    } catch {
      return ''; // not Linux, or no such control group
    }
  };
  const quotas = [...read('proc/self/cgroup').matchAll(/^\d+:([^:]*):(\/.*)$/gm)].flatMap(([, controllers, group]) => {
    const isVersion2 = controllers === '';
    if (!isVersion2 && !controllers!.split(',').includes('cpu')) return [];
    // A limit may be set on any ancestor, and a container may see its own group as the root.
    return withAncestors(group!).map((path) => {
      const folder = join('sys/fs/cgroup', isVersion2 ? '' : 'cpu', path);
      const files = isVersion2 ? ['cpu.max'] : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'];
      const [quota, period] = files
        .map((name) => read(join(folder, name)))
        .join(' ')
        .trim()
        .split(/\s+/);
      return Number(quota) / Number(period);
    });
  });
  return Math.min(availableParallelism(), ...quotas.filter((cores) => cores > 0).map(Math.ceil));
}

function withAncestors(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...withAncestors(dirname(path))];
}
