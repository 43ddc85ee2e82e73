/** Gathers what one worker's splits want from a broker into one request. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { API, fetchV11, ResponseParser } from '@platformatic/kafka';
import { groupBy } from '../../lists.js';
import { type Client, loadClient } from '../client.js';
import { type Cluster, NO_EPOCH, nameOf } from '../cluster.js';
import { Fault } from '../fault.js';
import { READ_COMMITTED } from '../offsets.js';
import type { Address } from '../settings.js';
import type { Split } from '../stored/splits.js';
import { type Fetched, type FetchResponse, readFetchResponse } from './fetch-response.js';

export const THROTTLED = 'THROTTLING_QUOTA_EXCEEDED';

interface Want {
  readonly split: Split;
  readonly offset: number;
  /** A broker that is in another leader epoch refuses. */
  readonly leaderEpoch: number | undefined;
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
  /** The waiting fetches by broker and lane, while a request is in flight. A split has at most one. */
  private readonly queues = new Map<string, Want[]>();
  private readonly splits = new Set<Split>();

  constructor(readonly cluster: Cluster) {}

  /** Splits that are behind have their own connection, so that they never queue behind a request that waits. */
  async fetch(split: Split, offset: number, leaderEpoch: number | undefined, isBehind: boolean): Promise<Fetched> {
    this.splits.add(split);
    const leader = await this.cluster.leaderOf(split.topic, split.partition);
    const key = `${nameOf(leader)} ${isBehind}`;
    return new Promise((resolve, reject) => {
      const want = { split, offset, leaderEpoch, resolve, reject };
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
    const topics = [...groupBy(wants, ({ split }) => split.topic)].map(([topicId, ofTopic]) => ({
      topicId,
      partitions: ofTopic.map(({ split: { partition }, offset, leaderEpoch }) => ({
        partition,
        fetchOffset: BigInt(offset),
        partitionMaxBytes,
        currentLeaderEpoch: leaderEpoch ?? NO_EPOCH,
        lastFetchedEpoch: NO_EPOCH,
      })),
    }));
    const response = await this.cluster.askLeader(
      leader,
      wants.map(({ split }) => split),
      (client, connection) =>
        fetchApiOf(client).async(connection, waitMs, 1, RESPONSE_BYTES, READ_COMMITTED, 0, -1, topics, [], ''),
      `fetch ${waitMs}`,
    );
    const { protocolErrorsCodesById } = await loadClient();
    for (const { split, resolve, reject } of wants) {
      const fetched = response.partitions.get(`${split.topic}/${split.partition}`);
      const errorCode = response.errorCode || fetched?.errorCode;
      if (errorCode === 0) {
        resolve(fetched!);
      } else {
        // A broker answers with no partitions when the client is over its quota.
        const code = errorCode === undefined ? THROTTLED : protocolErrorsCodesById[errorCode];
        this.cluster.forget();
        reject(new Fault(code ?? `ERROR_${errorCode}`));
      }
    }
  }
}

function fetchApiOf(client: Client): API<fetchV11.FetchRequest, FetchResponse> {
  const { api, createRequest } = client.fetchV11;
  const parse: ResponseParser<FetchResponse> = (_id, _key, _version, reader) => readFetchResponse(reader);
  return client.createAPI(api.key, api.version, createRequest, parse, false, false);
}
