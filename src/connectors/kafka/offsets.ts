/** Asks for the offsets of a topic's partitions, and for those that a group has stored. */
import type { offsetCommitV7 } from '@platformatic/kafka';
import { loadClient } from './client.js';
import { type Cluster, knownEpoch, NO_EPOCH, type TopicPartition } from './cluster.js';
import { Fault, whenNotBusy } from './fault.js';

export const EARLIEST = -2;
/** The first offset that is unwritten, or in a transaction that is still open. */
export const LATEST = -1;
export const READ_COMMITTED = 1;
/** With this, `LATEST` is the first offset that is unwritten. */
export const READ_UNCOMMITTED = 0;

export interface Stored {
  readonly offset: number;
  readonly note: string;
  /** The leader epoch of the message before, if the offset was committed with one. */
  readonly epoch?: number | undefined;
}

/** Gives the offsets by partition. A partition with no message at or after `time` is left out. */
export async function offsetsAt(
  cluster: Cluster,
  topic: string,
  partitions: readonly number[],
  time: number,
  isolation: number = READ_COMMITTED,
): Promise<Map<number, number>> {
  const offsets = new Map<number, number>();
  for (const [leader, led] of await cluster.byLeader(topic, partitions, (partition) => partition)) {
    const asked = led.map((partitionIndex) => ({ partitionIndex, currentLeaderEpoch: -1, timestamp: BigInt(time) }));
    const places = led.map((partition) => ({ topic, partition }));
    const { topics } = await cluster.askLeader(leader, places, (client, connection) =>
      client.listOffsetsV2.api.async(connection, -1, isolation, [{ name: topic, partitions: asked }]),
    );
    for (const { partitionIndex, offset } of topics[0]!.partitions) {
      if (offset >= 0n) offsets.set(partitionIndex, Number(offset));
      else if (time < 0) throw new Fault('OFFSET_NOT_AVAILABLE');
    }
  }
  return offsets;
}

export async function offsetAt(cluster: Cluster, { topic, partition }: TopicPartition, time: number): Promise<number> {
  return (await offsetsAt(cluster, topic, [partition], time)).get(partition)!;
}

/**
 * The offset at which `epoch` ends in the log of the partition's leader. Undefined if the leader does not know that
 * epoch, and Infinity from a server that cannot be asked.
 */
export async function endOfEpoch(
  cluster: Cluster,
  { topic, partition }: TopicPartition,
  epoch: number,
  currentLeaderEpoch: number,
): Promise<number | undefined> {
  const { api } = (await loadClient()).offsetForLeaderEpochV3;
  if (!(await cluster.supports(api))) return Infinity;
  const asked = [{ name: topic, partitions: [{ partitionIndex: partition, currentLeaderEpoch, leaderEpoch: epoch }] }];
  const leader = await cluster.leaderOf(topic, partition);
  const { topics } = await cluster.askLeader(leader, [{ topic, partition }], (_, connection) =>
    api.async(connection, -1, asked),
  );
  const { endOffset } = topics[0]!.partitions[0]!;
  return endOffset < 0n ? undefined : Number(endOffset);
}

/** Gives a group's committed offsets by partition, once no open transaction can change them. */
export async function storedOffsets(
  cluster: Cluster,
  groupId: string,
  topic: string,
  partitions: readonly number[],
): Promise<Map<number, Stored>> {
  const { offsetFetchV7, offsetFetchV5 } = await loadClient();
  const api = await cluster.newestOf([offsetFetchV7.api, offsetFetchV5.api]);
  const asked = [{ groupId, topics: [{ name: topic, partitionIndexes: [...partitions] }] }];
  const { topics } = await whenNotBusy(cluster.signal, () =>
    cluster.askCoordinator(['group', groupId], (_, connection) => api.async(connection, asked, true)),
  );
  const found = topics.flatMap((each) => each.partitions).filter(({ committedOffset }) => committedOffset >= 0n);
  return new Map(
    found.map(({ partitionIndex, committedOffset, metadata, committedLeaderEpoch }) => [
      partitionIndex,
      { offset: Number(committedOffset), note: metadata ?? '', epoch: knownEpoch(committedLeaderEpoch) },
    ]),
  );
}

/** A partition's entry in a request that commits offsets. */
export function commitEntryOf(
  partitionIndex: number,
  { offset, epoch, note }: Stored,
): offsetCommitV7.OffsetCommitRequestPartition {
  const committedLeaderEpoch = epoch ?? NO_EPOCH;
  return { partitionIndex, committedOffset: BigInt(offset), committedLeaderEpoch, committedMetadata: note };
}
