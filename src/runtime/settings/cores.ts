import { availableParallelism } from 'node:os';
import { controlGroups } from './control-groups.js';

/**
 * How many cores this process can keep busy. A container's CPU limit is a quota of time on all the machine's cores,
 * which Node 20 does not look at. A fraction of a core counts as one.
 */
export function usableCores(root: string = '/'): number {
  const quotas = controlGroups('cpu', root).map(({ version, read }) => {
    const files = version === 2 ? ['cpu.max'] : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'];
    const [quota, period] = files.map(read).join(' ').trim().split(/\s+/);
    return Number(quota) / Number(period);
  });
  return Math.min(availableParallelism(), ...quotas.filter((cores) => cores > 0).map(Math.ceil));
}
