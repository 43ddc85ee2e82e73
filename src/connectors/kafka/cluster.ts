/**
 * Finds the broker that a request belongs to, and holds the connections. A call makes one attempt and fails with a
 * `Fault`; what was known of the cluster is then forgotten, so the next attempt looks again.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { Connection, ConnectionPool, metadataV2, metadataV10 } from '@platformatic/kafka';
import type { Service } from '../../base/async/outage-retry.js';
import { MillraceError } from '../../base/errors.js';
import { groupBy } from '../lists.js';
import { type Client, loadClient } from './client.js';
import { Fault, faultOf, isFault } from './fault.js';
import type { Address, Settings } from './settings.js';
import { awaitAnswer, firstAnswer, type HasMoved } from './silence.js';

export interface Topic {
  /** Differs from that of an earlier topic of the same name. Brokers before Kafka 2.8 give none. */
  readonly id: string | undefined;
  readonly clusterId: string | undefined;
  /** Each partition's leader, or undefined while it has none. */
  readonly leaders: readonly (Address | undefined)[];
  /** Each partition's leader epoch, which every election raises. Undefined where brokers give no reliable one. */
  readonly leaderEpochs: readonly (number | undefined)[];
}

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export type Coordinator = readonly [kind: 'group' | 'transaction', id: string];
export type Request<T> = (client: Client, connection: Connection) => Promise<T>;
type Api = { readonly key: number; readonly version: number };
type Metadata = metadataV10.MetadataResponse | metadataV2.MetadataResponse;

export const REQUEST_TIMEOUT_MS = 30_000;
export const NO_EPOCH = -1;
const TOPIC_MAX_AGE_MS = 60_000;
/** Requests that wait for a silent broker share an answer that is this recent. */
const FRESH_TOPIC_MS = 500;
/** A topic that was just made, or a broker that has just started, needs a moment. */
const UNKNOWN_TOPIC_WAITS_MS = [100, 400, 1500];
const UNKNOWN_TOPIC = 3;

export class Cluster {
  private readonly pools = new Map<string, ConnectionPool>();
  private readonly topics = new Map<string, { readonly topic: Promise<Topic>; readonly askedAt: number }>();
  private readonly seenTopics = new Set<string>();
  private readonly coordinators = new Map<string, Address>();
  private readonly watchedConnections = new WeakSet<Connection>();
  /** By broker, how many of its connections have closed. */
  private readonly hangUps = new Map<string, number>();
  private versions: ReadonlyMap<number, number> | undefined;
  /** The brokers of the settings, and those that the cluster named last. The one that last answered is first. */
  private brokers: readonly Address[];
  readonly service: Service;

  constructor(
    private readonly settings: Settings,
    readonly signal: AbortSignal,
  ) {
    this.brokers = settings.brokers;
    this.service = settings.service;
    signal.addEventListener('abort', () => this.close(), { once: true });
  }

  private close(): void {
    for (const pool of this.pools.values()) {
      const sockets = [...pool].map(([, connection]) => connection.socket);
      pool.close(() => {});
      // The client would wait for a silent broker to take what is unsent.
      for (const socket of sockets) socket?.destroy();
    }
    this.pools.clear();
  }

  /**
   * Asks the leader of these partitions. A broker answers one request of a connection at a time, so requests that wait
   * there get a `lane` of their own.
   */
  askLeader<T>(leader: Address, led: readonly TopicPartition[], request: Request<T>, lane: string = ''): Promise<T> {
    const hasMoved = async (): Promise<boolean> => {
      for (const [name, ofTopic] of groupBy(led, ({ topic }) => topic)) {
        const { leaders } = await this.topic(name, FRESH_TOPIC_MS);
        if (ofTopic.some(({ partition }) => nameOf(leaders[partition] ?? leader) !== nameOf(leader))) return true;
      }
      return false;
    };
    return this.ask(leader, request, lane, hasMoved);
  }

  /** `request` may reach several brokers. */
  async askAny<T>(request: Request<T>): Promise<T> {
    const asking = firstAnswer(this.brokers, (broker) => this.ask(broker, request, 'any'));
    const { broker, answer } = await awaitAnswer(asking, () => `${this.service.name} is failing (no broker answers).`);
    this.brokers = distinct([broker, ...this.brokers]);
    return answer;
  }

  async askCoordinator<T>(coordinator: Coordinator, request: Request<T>): Promise<T> {
    const key = coordinator.join(' ');
    const broker = this.coordinators.get(key) ?? (await this.findCoordinator(coordinator));
    this.coordinators.set(key, broker);
    return this.ask(
      broker,
      request,
      '',
      async () => nameOf(await this.findCoordinator(coordinator)) !== nameOf(broker),
    );
  }

  private async findCoordinator([kind, id]: Coordinator): Promise<Address> {
    const { coordinators } = await this.askAny((client, connection) =>
      client.findCoordinatorV2.api.async(connection, kind === 'group' ? 0 : 1, [id]),
    );
    return coordinators[0]!;
  }

  private async ask<T>(broker: Address, request: Request<T>, lane: string, hasMoved?: HasMoved): Promise<T> {
    const client = await loadClient();
    const pool = this.pool(client, lane);
    let connection: Connection | undefined;
    let isGivenUp = false;
    const answer = pool.get(broker).then((opened) => {
      if (isGivenUp) throw new Fault('CLOSED');
      connection = this.watched(broker, opened);
      return request(client, connection);
    });
    const outage = (): string => `${this.service.name} is failing (the broker ${nameOf(broker)} does not answer).`;
    try {
      return await (hasMoved === undefined ? answer : awaitAnswer(answer, outage, hasMoved));
    } catch (error) {
      const fault = faultOf(error);
      isGivenUp = true;
      // Later requests would queue behind the one that has no answer.
      if (fault.code === 'LEADER_CHANGED') connection?.socket?.destroy();
      if (fault.code !== 'CONCURRENT_TRANSACTIONS') this.forget();
      if (this.seenTopics.size > 0 || !isFault(fault, 'PLT_KFK_NETWORK', 'ECONNRESET')) throw fault;
      throw new Fault(
        'NO_ANSWER',
        'the broker hung up or was silent, as it is if `tls` or `sasl` does not fit its port',
      );
    }
  }

  async supports({ key, version }: Api): Promise<boolean> {
    this.versions ??= await this.askAny(async (client, connection) => {
      const { apiKeys } = await client.apiVersionsV1.api.async(connection, '', '');
      return new Map(apiKeys.map(({ apiKey, maxVersion }) => [apiKey, maxVersion]));
    });
    return version <= (this.versions.get(key) ?? -1);
  }

  /** The first of these forms of one request that the brokers know. */
  async newestOf<Form extends Api>(forms: readonly Form[]): Promise<Form> {
    for (const form of forms) if (await this.supports(form)) return form;
    throw new Fault('UNSUPPORTED_VERSION');
  }

  topic(name: string, maxAgeMs: number = TOPIC_MAX_AGE_MS): Promise<Topic> {
    const known = this.topics.get(name);
    if (known !== undefined && performance.now() - known.askedAt < maxAgeMs) return known.topic;
    const topic = this.describe(name);
    this.topics.set(name, { topic, askedAt: performance.now() });
    topic.catch(() => this.topics.delete(name));
    return topic;
  }

  async leaderOf(topic: string, partition: number): Promise<Address> {
    const leader = (await this.topic(topic)).leaders[partition];
    if (leader !== undefined) return leader;
    this.forget();
    throw new Fault('LEADER_NOT_AVAILABLE', `partition ${partition} of ${topic}`);
  }

  /** Groups items by the leader of their partition. */
  async byLeader<Item>(
    topic: string,
    items: readonly Item[],
    partitionOf: (item: Item) => number,
  ): Promise<[Address, Item[]][]> {
    const groups = new Map<string, [Address, Item[]]>();
    for (const item of items) {
      const leader = await this.leaderOf(topic, partitionOf(item));
      if (!groups.has(nameOf(leader))) groups.set(nameOf(leader), [leader, []]);
      groups.get(nameOf(leader))![1].push(item);
    }
    return [...groups.values()];
  }

  /** A closed connection is opened again with no fault, and another server may then answer at the same address. */
  hangUpsOf(broker: Address | undefined): number {
    return (broker && this.hangUps.get(nameOf(broker))) ?? 0;
  }

  forget(): void {
    this.topics.clear();
    this.coordinators.clear();
  }

  /** Forgets what is known, and asks another broker next, since the last one may lag behind the cluster. */
  distrust(): void {
    this.forget();
    this.brokers = [...this.brokers.slice(1), this.brokers[0]!];
  }

  private async describe(name: string): Promise<Topic> {
    const { metadataV10, metadataV9, metadataV4, metadataV2 } = await loadClient();
    const api = await this.newestOf([metadataV10.api, metadataV9.api, metadataV4.api, metadataV2.api]);
    for (let tries = 0; ; tries++) {
      const { brokers, clusterId, topics } = await this.askAny<Metadata>((_, connection) =>
        api.async(connection, [name], false, false).catch((error: { response?: Metadata }) => {
          // One partition without a leader must not stop the others.
          const code = error.response?.topics[0]?.errorCode;
          if (code === 0 || code === UNKNOWN_TOPIC) return error.response!;
          throw error;
        }),
      );
      this.brokers = distinct([this.brokers[0]!, ...this.settings.brokers, ...brokers]);
      const { errorCode, topicId, partitions } = topics[0]!;
      if (errorCode === 0) {
        this.seenTopics.add(name);
        const inOrder = partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
        return {
          id: /[^0-]/.test(topicId) ? topicId : undefined,
          clusterId: clusterId || undefined,
          leaders: inOrder.map(({ leaderId }) => brokers.find(({ nodeId }) => nodeId === leaderId)),
          leaderEpochs: inOrder.map(({ leaderEpoch }) => knownEpoch(leaderEpoch)),
        };
      }
      if (this.seenTopics.has(name)) throw new Fault('UNKNOWN_TOPIC_OR_PARTITION', name);
      if (tries === UNKNOWN_TOPIC_WAITS_MS.length) throw new Fault('NO_SUCH_TOPIC', name);
      await sleep(UNKNOWN_TOPIC_WAITS_MS[tries], undefined, { signal: this.signal });
    }
  }

  private watched(broker: Address, connection: Connection): Connection {
    if (this.watchedConnections.has(connection)) return connection;
    this.watchedConnections.add(connection);
    return connection.once('close', () => {
      this.hangUps.set(nameOf(broker), this.hangUpsOf(broker) + 1);
      this.forget();
    });
  }

  private pool(client: Client, lane: string): ConnectionPool {
    if (this.signal.aborted) throw new Fault('CLOSED');
    let pool = this.pools.get(lane);
    if (pool === undefined) {
      const { tls, sasl } = this.settings.security();
      try {
        if (tls !== undefined) createSecureContext(tls);
      } catch (error) {
        throw new MillraceError(`Cannot use \`tls\` (${faultOf(error).code}). Check its cert, key and passphrase.`);
      }
      const timeouts = { connectTimeout: 10_000, requestTimeout: REQUEST_TIMEOUT_MS };
      pool = new client.ConnectionPool(this.settings.clientId, { tls, sasl, ...timeouts });
      this.pools.set(lane, pool);
    }
    return pool;
  }
}

export function knownEpoch(epoch: number): number | undefined {
  return epoch > NO_EPOCH ? epoch : undefined;
}

export function nameOf({ host, port }: Address): string {
  return `${host}:${port}`;
}

function distinct(brokers: readonly Address[]): Address[] {
  return [...new Map(brokers.map((broker) => [nameOf(broker), broker])).values()];
}
