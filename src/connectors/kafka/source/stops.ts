/** Why the source cannot go on reading a partition, and what the user can do. */
import { MillraceError } from '../../../base/errors.js';
import type { Position } from '../stored/position.js';
import { type Split, START_AFRESH } from '../stored/splits.js';

/** A stop whose cause may pass, such as a broker that lags or bytes that were changed on their way. */
export class Unconfirmed extends MillraceError {}

/** The pauses before an unconfirmed stop is looked into again. It stands after the last. */
export const CONFIRM_WAITS_MS = [50, 200, 750, 2000];

const START_OPTIONS = `${START_AFRESH}, and let that be 'earliest', 'latest' or { time }`;
const READ_AS_IT_IS = `To read the partition as it is, ${START_OPTIONS}.`;

export function remade({ topic, partition }: Split, { offset }: Position): MillraceError {
  return new MillraceError(
    `${topic} is not the topic whose partition ${partition} was read up to offset ${offset}: it was made again, or this is another cluster. To read it, ${START_AFRESH}.`,
  );
}

export function otherCluster({ topic, partition }: Split, position: Position, found: string): MillraceError {
  return new MillraceError(
    `The job stands at offset ${position.offset} of partition ${partition} of ${topic} in the cluster ${position.clusterId}, and this is the cluster ${found}. Check \`brokers\`. ${READ_AS_IT_IS}`,
  );
}

export function truncated({ topic, partition }: Split, { offset, epoch }: Position, at: number): MillraceError {
  return new MillraceError(
    `Partition ${partition} of ${topic} was truncated at offset ${at}, as after an unclean leader election or a restore. The job stands at offset ${offset} of leader epoch ${epoch}, so it has passed offsets ${at} to ${offset - 1}, which are lost or hold other messages. ${READ_AS_IT_IS}`,
  );
}

export function unknownEpoch({ topic, partition }: Split, { offset, epoch }: Position): Unconfirmed {
  return new Unconfirmed(
    `Partition ${partition} of ${topic} does not know leader epoch ${epoch}, in which the job read up to offset ${offset}. Its log was restored or replaced, unless its brokers lag behind the cluster, in which case start the job again. ${READ_AS_IT_IS}`,
  );
}

export function replaced({ topic, partition }: Split, { offset }: Position): MillraceError {
  return new MillraceError(
    `Partition ${partition} of ${topic} has another message at offset ${offset - 1} than it had when the job reached offset ${offset}. Its log was truncated or restored, or the topic was made again. ${READ_AS_IT_IS}`,
  );
}

export function shortened({ topic, partition, end }: Split, latest: number): Unconfirmed {
  return new Unconfirmed(
    `Partition ${partition} of ${topic} ends at offset ${latest}, and had reached offset ${end} at an earlier start. The cluster has lost messages. ${READ_AS_IT_IS}`,
  );
}

export function damaged({ topic, partition }: Split, offset: number, damage: string): Unconfirmed {
  return new Unconfirmed(
    `Cannot read partition ${partition} of ${topic} at offset ${offset}: its batch ${damage}. It was fetched ${CONFIRM_WAITS_MS.length + 1} times. Make a replica with a sound copy the leader, and start the job again. Or, to go on without the batch, ${START_AFRESH}, and let that be a { time } or { group } after it.`,
  );
}

export function deleted({ topic, partition }: Split, offset: number, earliest: number): MillraceError {
  return new MillraceError(
    `Offsets ${offset} to ${earliest - 1} of partition ${partition} of ${topic} were deleted before they were read. Raise the topic's retention. To go on without them, ${START_OPTIONS}.`,
  );
}

export function beyondEnd({ topic, partition }: Split, offset: number): Unconfirmed {
  return new Unconfirmed(
    `Partition ${partition} of ${topic} ends before offset ${offset}, where the job stands. The cluster has lost messages or is another one, unless its brokers lag, in which case start the job again. ${READ_AS_IT_IS}`,
  );
}
