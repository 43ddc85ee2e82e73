import { groupBy } from '../../lists.js';
import type { Tree } from '../contents.js';
import type { Table } from '../table.js';
import { commit, dropOf, UPKEEP } from '../write/commit.js';
import { PartitionAge } from './partition-age.js';
import { partitionClockOf } from './partition-time.js';

/** Drops the oldest partitions that are past their time, and resolves with how many. */
export async function expirePartitions(table: Table): Promise<number> {
  const { options } = table.schema;
  const timeOf = partitionClockOf(table.schema);
  if (timeOf === undefined) return 0;
  let expired: Tree[][] = [];
  await commit(table, UPKEEP, async (contents) => {
    const partitions = groupBy(contents.trees.values(), ({ partition }) => partition.toString('hex'));
    const age = new PartitionAge(table, Date.now() - options.durationMs('partition.expiration-time')!);
    expired = [];
    for (const partition of partitions.values()) {
      if (await age.hasExpired(partition, timeOf(partition))) expired.push(partition);
    }
    expired = expired.sort((a, b) => timeOf(a) - timeOf(b)).slice(0, options.count('partition.expiration-max-num'));
    return dropOf(contents, expired.flat());
  });
  return expired.length;
}
