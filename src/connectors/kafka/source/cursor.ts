/**
 * Holds a split's position, and fetches what follows it only from the log that the position belongs to.
 *
 * As in KIP-320, each fetch names the leader epoch under which the position was validated, so a broker refuses it after
 * an election. The position is then validated again, as it is at a start, after a fault and after a lost connection.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { outlasting } from '../../../base/async/outage-retry.js';
import { loadClient } from '../client.js';
import type { Topic } from '../cluster.js';
import { Fault, isFault } from '../fault.js';
import { EARLIEST, endOfEpoch, LATEST, offsetAt } from '../offsets.js';
import { movedTo, type Position } from '../stored/position.js';
import type { Split } from '../stored/splits.js';
import { type Batch, unpack } from './batches.js';
import type { Fetched } from './fetch-response.js';
import { type Fetcher, THROTTLED } from './fetcher.js';
import * as stops from './stops.js';

export interface Page {
  /** Where the cursor stood when it fetched these. */
  readonly from: Position;
  readonly fetched: Fetched;
  readonly batches: readonly Batch[];
}

/** A validation holds for as long as these stay the same. */
interface Leadership {
  readonly leaderEpoch: number | undefined;
  readonly hangUps: number;
}

/** A fetch names its topic and not the topic's id, so the id is asked for this often: while messages arrive, and else. */
const BUSY_TOPIC_AGE_MS = 1000;
const QUIET_TOPIC_AGE_MS = 5000;
const LEADER_CHANGED = ['LEADER_CHANGED', 'FENCED_LEADER_EPOCH', 'UNKNOWN_LEADER_EPOCH', 'NOT_LEADER_OR_FOLLOWER'];

export class Cursor {
  /** Undefined until the position has been validated. */
  private validated: Leadership | undefined;

  constructor(
    private readonly fetcher: Fetcher,
    private readonly split: Split,
    /** Undefined until a split that starts at its oldest message has been fetched once. */
    private position: Position | undefined,
  ) {}

  /** The position, with all that the log tells about it. */
  pinned(): Promise<Position | undefined> {
    return this.persist(async () => {
      await this.validate();
      return this.position;
    });
  }

  next(isBehind: boolean): Promise<Page> {
    return this.persist(() => this.fetch(isBehind));
  }

  moveTo(offset: number, { from, batches }: Page): Position {
    this.position = offset === from.offset ? from : movedTo(from, offset, batches);
    return this.position;
  }

  private async persist<T>(work: () => Promise<T>): Promise<T> {
    const { cluster } = this.fetcher;
    const action = `read partition ${this.split.partition} of ${this.split.topic}`;
    const attempt = (): Promise<T> =>
      work().catch((error: unknown) => {
        // Another log may be there once the cluster is back. To check after throttling would only use up the quota.
        if (error instanceof Fault && error.code !== THROTTLED) this.validated = undefined;
        throw error;
      });
    // An election is no outage.
    const acrossElection = (): Promise<T> =>
      attempt().catch((error: unknown) => (isFault(error, ...LEADER_CHANGED) ? attempt() : Promise.reject(error)));
    for (let tries = 0; ; tries++) {
      try {
        return await outlasting(cluster.service, action, cluster.signal, acrossElection);
      } catch (error) {
        if (!(error instanceof stops.Unconfirmed) || tries === stops.CONFIRM_WAITS_MS.length) throw error;
      }
      cluster.distrust();
      // Only an abort rejects, and the next turn throws its reason.
      await sleep(stops.CONFIRM_WAITS_MS[tries], undefined, { signal: cluster.signal }).catch(() => {});
    }
  }

  private async fetch(isBehind: boolean): Promise<Page> {
    const { split, fetcher } = this;
    const { cluster } = fetcher;
    const topic = await this.validate();
    const { leaderEpoch } = this.validated!;
    const from =
      this.position ?? this.identified({ version: 2, offset: await offsetAt(cluster, split, EARLIEST) }, topic);
    const sentAt = performance.now();
    const fetched = await fetcher.fetch(split, from.offset, leaderEpoch, isBehind).catch(async (error: unknown) => {
      if (this.position === undefined || !isFault(error, 'OFFSET_OUT_OF_RANGE')) throw error;
      throw await this.whyOutOfRange(from.offset);
    });
    const { batches, damage } = unpack(await loadClient(), fetched, split.end ?? Infinity);
    if (batches.some((batch) => batch.nextOffset > from.offset)) {
      const hasNewEpoch = from.epoch !== undefined && from.epoch !== batches.at(-1)!.leaderEpoch;
      await this.checkUnchanged(from, hasNewEpoch ? performance.now() - sentAt : BUSY_TOPIC_AGE_MS);
      // A broker that names no leader epochs refuses no fetch after an election, so only its batches show one.
      if (hasNewEpoch && leaderEpoch === undefined) await this.compared(from, leaderEpoch);
    } else if (damage !== undefined) {
      throw stops.damaged(split, from.offset, damage);
    } else if (fetched.highWatermark < (split.end ?? 0)) {
      const latest = await offsetAt(cluster, split, LATEST);
      if (latest < split.end!) throw stops.shortened(split, latest);
    }
    return { from, fetched, batches };
  }

  /** A former leader that lags refuses a sound offset too, so only what the present leader says is a reason to stop. */
  private async whyOutOfRange(offset: number): Promise<Error> {
    const { split } = this;
    const { cluster } = this.fetcher;
    cluster.distrust();
    const earliest = await offsetAt(cluster, split, EARLIEST);
    if (offset < earliest) return stops.deleted(split, offset, earliest);
    const latest = await offsetAt(cluster, split, LATEST);
    return offset > latest ? stops.beyondEnd(split, offset) : new Fault('OFFSET_OUT_OF_RANGE');
  }

  private async checkUnchanged(from: Position, maxAgeMs: number): Promise<void> {
    const topic = await this.fetcher.cluster.topic(this.split.topic, maxAgeMs);
    this.identified(from, topic);
    if (!this.isValidated(this.leadershipIn(topic))) throw new Fault('LEADER_CHANGED');
  }

  private async validate(): Promise<Topic> {
    const topic = await this.fetcher.cluster.topic(this.split.topic, QUIET_TOPIC_AGE_MS);
    const leadership = this.leadershipIn(topic);
    if (this.position !== undefined) {
      this.position = this.identified(this.position, topic);
      if (!this.isValidated(leadership)) this.position = await this.compared(this.position, leadership.leaderEpoch);
    }
    this.validated = leadership;
    return topic;
  }

  private leadershipIn({ leaders, leaderEpochs }: Topic): Leadership {
    const { partition } = this.split;
    return { leaderEpoch: leaderEpochs[partition], hangUps: this.fetcher.cluster.hangUpsOf(leaders[partition]) };
  }

  private isValidated({ leaderEpoch, hangUps }: Leadership): boolean {
    return this.validated?.hangUps === hangUps && this.validated.leaderEpoch === leaderEpoch;
  }

  /** Adds the ids that the position lacks, and stops at one that differs. */
  private identified(position: Position, { id, clusterId }: Topic): Position {
    if (differ(position.clusterId, clusterId)) throw stops.otherCluster(this.split, position, clusterId!);
    if (differ(position.topicId, id)) throw stops.remade(this.split, position);
    return { ...position, version: 2, topicId: position.topicId ?? id, clusterId: position.clusterId ?? clusterId };
  }

  /**
   * Stops unless the log still holds what lay before the position. Epochs show a truncation by an election. A log that
   * was restored or made again may repeat its epochs, so the last message is compared as well.
   */
  private async compared(position: Position, leaderEpoch: number | undefined): Promise<Position> {
    const isEpochKnown = await this.checkEpoch(position, leaderEpoch);
    const found = movedTo(position, position.offset, await this.batchesBefore(position.offset, leaderEpoch));
    const isSame = position.lastCrc !== undefined && position.lastCrc === found.lastCrc;
    if (!isEpochKnown && !isSame) throw stops.unknownEpoch(this.split, position);
    if (differ(position.lastCrc, found.lastCrc)) throw stops.replaced(this.split, position);
    return { ...position, epoch: found.epoch ?? position.epoch, lastCrc: found.lastCrc ?? position.lastCrc };
  }

  /** Stops if the position's epoch ends before the position. Returns false if the leader does not know that epoch. */
  private async checkEpoch(position: Position, leaderEpoch: number | undefined): Promise<boolean> {
    const { epoch, offset } = position;
    if (epoch === undefined || leaderEpoch === undefined || epoch === leaderEpoch) return true;
    if (epoch > leaderEpoch) return false;
    const end = await endOfEpoch(this.fetcher.cluster, this.split, epoch, leaderEpoch);
    if (end !== undefined && end < offset) throw stops.truncated(this.split, position, end);
    return end !== undefined;
  }

  /** None if the batch before `offset` is deleted or damaged, which is no reason to stop. */
  private async batchesBefore(offset: number, leaderEpoch: number | undefined): Promise<readonly Batch[]> {
    if (offset === 0) return [];
    try {
      // Other partitions may fill an answer. This one then moves ahead of them in the next request.
      for (;;) {
        const fetched = await this.fetcher.fetch(this.split, offset - 1, leaderEpoch, true);
        const { batches } = unpack(await loadClient(), fetched, offset);
        if (batches.length > 0 || fetched.isFirst) return batches;
      }
    } catch (error) {
      if (isFault(error, 'OFFSET_OUT_OF_RANGE', 'CORRUPT_MESSAGE')) return [];
      throw error;
    }
  }
}

function differ<T>(stored: T | undefined, found: T | undefined): boolean {
  return stored !== undefined && found !== undefined && stored !== found;
}
