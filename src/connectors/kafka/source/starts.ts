/** The splits that a job starts with. What depends on the moment of asking is fixed here, and stored before any read. */

import { outlasting } from '../../../base/async/outage-retry.js';
import type { SplitState } from '../../../contracts/connector.js';
import { LATEST, offsetsAt } from '../offsets.js';
import { checkPosition, type Position } from '../stored/position.js';
import { type Found, knownPartitions, nameOf, type Subscription, splitOf, unknownSplits } from '../stored/splits.js';
import { Cursor } from './cursor.js';
import type { Fetcher } from './fetcher.js';
import { shortened } from './stops.js';

type State = SplitState<Position>;

export async function reconcileSplits(
  fetcher: Fetcher,
  subscription: Subscription,
  stored: readonly State[],
  isFinished: boolean,
): Promise<State[]> {
  let kept = subscription.isBounded ? stored : stored.map(withoutEnd);
  if (subscription.isBounded && isFinished) kept = await withPresentEnds(fetcher, subscription, stored);
  const names = kept.map(({ name }) => name);
  return [...kept, ...(await fixedStarts(fetcher, subscription, names))];
}

/** A source that ran with `follow: false` and is set to follow reads on from where it stands. */
function withoutEnd({ name, position }: State): State {
  return { name: nameOf({ ...splitOf(name), end: undefined }), position, isDone: false };
}

/** A new run of a finished job reads on to where its topics end by then, in their new partitions too. */
async function withPresentEnds(
  fetcher: Fetcher,
  subscription: Subscription,
  stored: readonly State[],
): Promise<State[]> {
  const { cluster } = fetcher;
  const names = stored.map(({ name }) => name);
  const ends = new Map<string, Map<number, number>>();
  const added: State[] = [];
  for (const [topic, had] of knownPartitions(names, subscription)) {
    if (had.size === 0) continue;
    const findEnds = async (): Promise<Map<number, number>> =>
      offsetsAt(cluster, topic, [...(await cluster.topic(topic, 0)).leaders.keys()], LATEST);
    ends.set(topic, await outlasting(cluster.service, `find the end of ${topic}`, cluster.signal, findEnds));
    for (const [partition, end] of ends.get(topic)!) {
      if (had.has(partition)) continue;
      added.push({ name: nameOf({ topic, partition, start: undefined, end }), position: undefined, isDone: false });
    }
  }
  const extended = stored.map(async (state): Promise<State> => {
    const split = splitOf(state.name);
    const end = ends.get(split.topic)!.get(split.partition) ?? 0;
    if (end < split.end!) throw shortened(split, end);
    if (end > split.end!) return { ...state, name: nameOf({ ...split, end }), isDone: false };
    // No reader will look at this log, which may be another one of the same length.
    checkPosition(state.position);
    await new Cursor(fetcher, split, state.position).pinned();
    return state;
  });
  return [...(await Promise.all(extended)), ...added];
}

/** The cluster is asked only about topics whose first partitions are not all among `knownNames`. */
async function fixedStarts(
  fetcher: Fetcher,
  subscription: Subscription,
  knownNames: readonly string[],
): Promise<State[]> {
  const known = knownPartitions(knownNames, subscription);
  if (subscription.from === 'earliest' && !subscription.isBounded) return [];
  const incomplete = [...known].filter(([, had]) => had.size === 0 || had.size <= Math.max(...had));
  const found = await unknownSplits(fetcher.cluster, subscription, incomplete);
  const stateOf = async (split: Found): Promise<State> => {
    const { start: offset, startEpoch: epoch } = split;
    const cursor = offset === undefined ? undefined : new Cursor(fetcher, split, { version: 2, offset, epoch });
    return { name: nameOf(split), position: await cursor?.pinned(), isDone: false };
  };
  return Promise.all(found.map(stateOf));
}
