/** The splits that a job starts with. What depends on the moment of asking is fixed here, and stored before any read. */
import type { SplitState } from '../../../core/connector.js';
import { Cursor, type Reading } from './cursor.js';
import type { Position } from './position.js';
import { type Found, knownPartitions, nameOf, type Subscription, splitOf, unknownSplits } from './splits.js';

export async function reconcileSplits(
  reading: Reading,
  subscription: Subscription,
  stored: readonly SplitState<Position>[],
): Promise<SplitState<Position>[]> {
  const kept = subscription.isBounded ? stored : stored.map(withoutEnd);
  const names = kept.map(({ name }) => name);
  return [...kept, ...(await fixedStarts(reading, subscription, names))];
}

/** A source that ran with `follow: false` and is set to follow reads on from where it stands. */
function withoutEnd({ name, position }: SplitState<Position>): SplitState<Position> {
  return { name: nameOf({ ...splitOf(name), end: undefined }), position, isDone: false };
}

/** The cluster is asked only about topics whose first partitions are not all among `knownNames`. */
async function fixedStarts(
  reading: Reading,
  subscription: Subscription,
  knownNames: readonly string[],
): Promise<SplitState<Position>[]> {
  const known = knownPartitions(knownNames, subscription);
  if (subscription.from === 'earliest' && !subscription.isBounded) return [];
  const incomplete = [...known].filter(([, had]) => had.size === 0 || had.size <= Math.max(...had));
  const found = await unknownSplits(reading.cluster, reading.service, subscription, incomplete);
  const stateOf = async (split: Found): Promise<SplitState<Position>> => {
    const { start: offset, startEpoch: epoch } = split;
    const cursor = offset === undefined ? undefined : new Cursor(reading, split, { version: 2, offset, epoch });
    return { name: nameOf(split), position: await cursor?.pinned(), isDone: false };
  };
  return Promise.all(found.map(stateOf));
}
