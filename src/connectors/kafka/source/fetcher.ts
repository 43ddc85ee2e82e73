/** Gathers what one worker's splits want from a broker into one request. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { fetchV11 } from '@platformatic/kafka';
import { loadClient } from '../client.js';
import { type Cluster, nameOf } from '../cluster.js';
import { Fault } from '../fault.js';
import { READ_COMMITTED } from '../offsets.js';
import type { Address } from '../settings.js';
import type { Split } from './splits.js';

export type Fetched = fetchV11.FetchResponsePartition;

interface Want {
  readonly split: Split;
  readonly offset: number;
  resolve(fetched: Fetched): void;
  reject(error: unknown): void;
}

/** A broker exceeds these for the first batch that it finds, so a larger message still arrives. */
const PARTITION_BYTES = 512 * 1024;
const RESPONSE_BYTES = 8 * 1024 * 1024;
const LEAST_PARTITION_BYTES = 32 * 1024;
/** How long a broker holds a request for which it has nothing. A split that has just missed it waits that long. */
const WAIT_MS = 100;

export class Fetcher {
  /** By broker and lane, while a request is on its way. A split has one want at a time, which bounds them. */
  private readonly queues = new Map<string, Want[]>();
  private readonly splits = new Set<Split>();

  constructor(private readonly cluster: Cluster) {}

  /** Splits that are behind have their own connection, so that they never queue behind a request that waits. */
  async fetch(split: Split, offset: number, isBehind: boolean): Promise<Fetched> {
    this.splits.add(split);
    const leader = await this.cluster.leaderOf(split.topic, split.partition);
    const key = `${nameOf(leader)} ${isBehind}`;
    return new Promise((resolve, reject) => {
      const want = { split, offset, resolve, reject };
      if (this.queues.get(key)?.push(want) !== undefined) return;
      this.queues.set(key, [want]);
      void this.serve(key, leader, isBehind ? 0 : WAIT_MS);
    });
  }

  private async serve(key: string, leader: Address, waitMs: number): Promise<void> {
    const queue = this.queues.get(key)!;
    for (await nextTurn(); queue.length > 0; await nextTurn()) {
      const wants = queue.splice(0);
      await this.request(leader, wants, waitMs).catch((error: unknown) => {
        for (const want of wants) want.reject(error);
      });
    }
    this.queues.delete(key);
  }

  private async request(leader: Address, wants: readonly Want[], waitMs: number): Promise<void> {
    // Each split keeps what it has fetched until the job has taken it, and unpacked that can be thirty times as much.
    const shareBytes = Math.floor(RESPONSE_BYTES / this.splits.size);
    const partitionMaxBytes = Math.max(Math.min(shareBytes, PARTITION_BYTES), LEAST_PARTITION_BYTES);
    const topics = [...new Set(wants.map(({ split }) => split.topic))].map((topicId) => ({
      topicId,
      partitions: wants
        .filter(({ split }) => split.topic === topicId)
        .map(({ split: { partition }, offset }) => ({
          partition,
          fetchOffset: BigInt(offset),
          partitionMaxBytes,
          currentLeaderEpoch: -1,
          lastFetchedEpoch: -1,
        })),
    }));
    const { responses } = await this.cluster.ask(
      leader,
      (client, connection) =>
        client.fetchV11.api
          .async(connection, waitMs, 1, RESPONSE_BYTES, READ_COMMITTED, 0, -1, topics, [], '')
          .catch((error: { response?: fetchV11.FetchResponse }) => {
            // One partition's fault is not that of the others.
            if (error.response?.errorCode === 0) return error.response;
            throw error;
          }),
      `fetch ${waitMs}`,
    );
    const answers = new Map<string, Fetched>();
    for (const { topicId, partitions } of responses) {
      for (const fetched of partitions) answers.set(`${topicId}/${fetched.partitionIndex}`, fetched);
    }
    const { protocolErrorsCodesById } = await loadClient();
    for (const { split, resolve, reject } of wants) {
      const fetched = answers.get(`${split.topic}/${split.partition}`);
      if (fetched?.errorCode === 0) {
        resolve(fetched);
      } else {
        // A broker answers with no partitions when the client is over its quota.
        const code = fetched ? protocolErrorsCodesById[fetched.errorCode] : 'THROTTLING_QUOTA_EXCEEDED';
        this.cluster.forget();
        reject(new Fault(code ?? `ERROR_${fetched?.errorCode}`));
      }
    }
  }
}
