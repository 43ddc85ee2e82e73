/**
 * A split is a partition. Its name holds where it starts and ends, as in `orders/3`, `orders/3@1500` or
 * `orders/3@1500..2000`, so both are in every checkpoint that knows the split, whether or not it has been read.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { outlasting } from '../../../base/async/outage-retry.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { Cluster, TopicPartition } from '../cluster.js';
import { LATEST, offsetsAt, type Stored, storedOffsets } from '../offsets.js';
import type { KafkaSourceOptions } from '../types.js';

export interface Split extends TopicPartition {
  /** Undefined for the oldest message that is there when reading begins. */
  readonly start: number | undefined;
  /** The first offset that is not read. */
  readonly end: number | undefined;
}

/** A split that no checkpoint knows yet. */
export interface Found extends Split {
  /** The leader epoch that a group has stored with `start`. */
  readonly startEpoch: number | undefined;
}

/** A topic, and those of its partitions that have a split. */
type Known = readonly [topic: string, partitions: ReadonlySet<number>];

export interface Subscription {
  readonly topics: readonly string[];
  readonly from: NonNullable<KafkaSourceOptions<unknown>['from']>;
  readonly isBounded: boolean;
  readonly discoverEveryMs: number;
}

export const START_AFRESH = 'give the source a new id, so that it starts at `from`';

export function splitOf(name: string): Split {
  const parts = /^([\w.-]+)\/(\d+)(?:@(\d+)?(?:\.\.(\d+))?)?$/.exec(name);
  if (parts === null) {
    throw new MillraceError(
      `The checkpoint's split ${show(name)} is not a Kafka partition. To go on, ${START_AFRESH}.`,
    );
  }
  const [start, end] = [parts[3], parts[4]].map((digits) => (digits === undefined ? undefined : Number(digits)));
  return { topic: parts[1]!, partition: Number(parts[2]), start, end };
}

export function nameOf({ topic, partition, start, end }: Split): string {
  const range = `${start ?? ''}${end === undefined ? '' : `..${end}`}`;
  return `${topic}/${partition}${range && `@${range}`}`;
}

/** The job reads a checkpoint's splits whatever the options now say, so the two have to agree. */
export function checkSplit(split: Split, { topics, isBounded }: Subscription): Split {
  if (!topics.includes(split.topic)) {
    throw new MillraceError(
      `The checkpoint reads ${split.topic}, which is not in \`topic\`. Put it back, or ${START_AFRESH}.`,
    );
  }
  if (isBounded !== (split.end !== undefined)) {
    throw new MillraceError(`\`follow\` has changed since the checkpoint. Change it back, or ${START_AFRESH}.`);
  }
  return split;
}

/** For each topic of the subscription, the partitions that have a split among `names`. */
export function knownPartitions(names: readonly string[], subscription: Subscription): Map<string, Set<number>> {
  const known = new Map(subscription.topics.map((topic) => [topic, new Set<number>()]));
  for (const name of names) {
    const { topic, partition } = checkSplit(splitOf(name), subscription);
    known.get(topic)!.add(partition);
  }
  return known;
}

export async function listSplits(
  cluster: Cluster,
  subscription: Subscription,
  knownNames: readonly string[],
): Promise<AsyncGenerator<string>> {
  const { isBounded, discoverEveryMs } = subscription;
  const { signal } = cluster;
  const known = knownPartitions(knownNames, subscription);

  // All are found before any is named, because the job takes a pause in the names for the end of those at its start.
  const findNames = async (): Promise<string[]> => {
    const found = await unknownSplits(cluster, subscription, known);
    for (const { topic, partition } of found) known.get(topic)!.add(partition);
    return found.map(nameOf);
  };

  async function* namesFrom(atStart: readonly string[]): AsyncGenerator<string> {
    yield* atStart;
    while (!isBounded) {
      await sleep(discoverEveryMs, undefined, { signal });
      yield* await findNames();
    }
  }
  return namesFrom(await findNames());
}

export async function unknownSplits(
  cluster: Cluster,
  subscription: Subscription,
  topics: Iterable<Known>,
): Promise<Found[]> {
  const found: Found[] = [];
  for (const known of topics) {
    const find = (): Promise<Found[]> => unknownOf(cluster, subscription, known);
    found.push(...(await outlasting(cluster.service, `list the partitions of ${known[0]}`, cluster.signal, find)));
  }
  return found;
}

/**
 * A checkpoint may fall between two names. So the partitions of a topic's start are named from the highest down, and
 * later ones upwards: one that is missing below a known one was there at the start, and one above them all is new.
 */
async function unknownOf(cluster: Cluster, { from, isBounded }: Subscription, [topic, had]: Known): Promise<Found[]> {
  const all = [...(await cluster.topic(topic, 0)).leaders.keys()];
  const highest = had.size === 0 ? Infinity : Math.max(...had);
  const first = all.filter((partition) => partition < highest && !had.has(partition)).reverse();
  const later = isBounded ? [] : all.filter((partition) => partition > highest);
  const ends = isBounded ? await offsetsAt(cluster, topic, first, LATEST) : undefined;
  const starts = first.length > 0 ? await startsOf(cluster, topic, first, from) : undefined;
  return [...first, ...later].map((partition) => ({
    topic,
    partition,
    start: starts?.get(partition)?.offset,
    startEpoch: starts?.get(partition)?.epoch,
    end: ends?.get(partition),
  }));
}

async function startsOf(
  cluster: Cluster,
  topic: string,
  partitions: readonly number[],
  from: Subscription['from'],
): Promise<Map<number, Pick<Stored, 'offset' | 'epoch'>>> {
  if (from === 'earliest') return new Map();
  if (typeof from === 'object' && 'group' in from) return storedOffsets(cluster, from.group, topic, partitions);
  // Asked first, so that a message that arrives between the two questions is not passed over.
  const latest = await offsetsAt(cluster, topic, partitions, LATEST);
  const atTime = from === 'latest' ? [] : await offsetsAt(cluster, topic, partitions, from.time);
  return new Map([...latest, ...atTime].map(([partition, offset]) => [partition, { offset }]));
}
