import type { Tree } from '../contents.js';
import { removalOf } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { commit, UPKEEP } from '../write/commit.js';
import { PartitionAge } from './partition-age.js';
import { partitionClockOf } from './partition-time.js';

/** Drops the oldest partitions that are past their time, and resolves with how many. */
export async function expirePartitions(table: Table): Promise<number> {
  const { options } = table.schema;
  const timeOf = partitionClockOf(table.schema);
  if (timeOf === undefined) return 0;
  let expired: Tree[][] = [];
  await commit(table, UPKEEP, async ({ trees }) => {
    const partitions = new Map<string, Tree[]>();
    for (const tree of trees.values()) {
      const name = tree.partition.toString('hex');
      if (!partitions.get(name)?.push(tree)) partitions.set(name, [tree]);
    }
    const age = new PartitionAge(table, Date.now() - options.durationMs('partition.expiration-time')!);
    expired = [];
    for (const partition of partitions.values()) {
      if (await age.hasExpired(partition, timeOf(partition))) expired.push(partition);
    }
    expired = expired.sort((a, b) => timeOf(a) - timeOf(b)).slice(0, options.count('partition.expiration-max-num'));
    const entries = expired.flat().flatMap(({ files }) => files.map(removalOf));
    return entries.length === 0 ? undefined : { kind: 'OVERWRITE', entries };
  });
  return expired.length;
}
