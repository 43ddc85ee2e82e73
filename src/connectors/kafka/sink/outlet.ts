/** The requests that write to one topic. Each call makes one attempt, and fails with a `Fault`. */
import { type Cluster, type Coordinator, REQUEST_TIMEOUT_MS, type Request } from '../cluster.js';
import { commitEntryOf, LATEST, offsetsAt, READ_UNCOMMITTED, type Stored, storedOffsets } from '../offsets.js';
import { type Compression, type Records, recordBatchOf } from './record-batch.js';

export interface Producer {
  readonly transactionalId: string | null;
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

export interface Batch {
  readonly partition: number;
  /** How many messages this producer has sent to the partition before, by which a broker knows a repeat. */
  readonly sequence: number;
  readonly records: Records;
}

export interface Outlet {
  partitions(): Promise<number>;
  /** With a transactional id, this fences its earlier producers and settles their transaction. */
  newProducer(transactionalId: string | null, transactionTimeoutMs: number): Promise<Producer>;
  /** Makes them part of the producer's transaction, which the first such call begins. */
  addPartitions(producer: Producer, partitions: readonly number[]): Promise<void>;
  /** Sends the batches, of which each partition may have at most one. */
  produce(producer: Producer, batches: readonly Batch[]): Promise<void>;
  /** As part of the producer's transaction. A marker is a group's offset for partition 0. */
  setMarker(producer: Producer, group: string, marker: Stored): Promise<void>;
  /** Where partition 0 ends, with the messages of open transactions. */
  endOffset(): Promise<number>;
  commit(producer: Producer): Promise<void>;
  marker(group: string): Promise<Stored | undefined>;
}

const ALL_REPLICAS = -1;
/** This is shorter than the request's timeout, so that a broker says why it is late before the request is given up. */
const REPLICATION_TIMEOUT_MS = REQUEST_TIMEOUT_MS - 5000;

export function outletOf(cluster: Cluster, topic: string, compression: Compression): Outlet {
  const coordinatorOf = ({ transactionalId }: Producer): Coordinator => ['transaction', transactionalId!];
  return {
    partitions: async () => (await cluster.topic(topic)).leaders.length,

    async newProducer(transactionalId, timeoutMs) {
      const request: Request<Omit<Producer, 'transactionalId'>> = (client, connection) =>
        client.initProducerIdV1.api.async(connection, transactionalId, timeoutMs);
      const { producerId, producerEpoch } = await (transactionalId === null
        ? cluster.askAny(request)
        : cluster.askCoordinator(['transaction', transactionalId], request));
      return { transactionalId, producerId, producerEpoch };
    },

    async addPartitions(producer, partitions) {
      const topics = [{ name: topic, partitions: [...partitions] }];
      const transaction = { ...producer, transactionalId: producer.transactionalId!, verifyOnly: false, topics };
      await cluster.askCoordinator(coordinatorOf(producer), (client, connection) =>
        client.addPartitionsToTxnV1.api.async(connection, [transaction]),
      );
    },

    async produce(producer, batches) {
      const requests = (await cluster.byLeader(topic, batches, (batch) => batch.partition)).map(([leader, led]) =>
        cluster.askLeader(
          leader,
          led.map(({ partition }) => ({ topic, partition })),
          (client, connection) => {
            const body = client.Writer.create().appendString(producer.transactionalId, false);
            body.appendInt16(ALL_REPLICAS).appendInt32(REPLICATION_TIMEOUT_MS);
            body.appendInt32(1).appendString(topic, false).appendInt32(led.length);
            for (const batch of led) {
              body.appendInt32(batch.partition).appendBytes(recordBatchOf(client, batch, producer, compression), false);
            }
            const { api, parseResponse } = client.produceV7;
            return client.createAPI(api.key, api.version, () => body, parseResponse, false, false).async(connection);
          },
        ),
      );
      // No request may still be on its way when the caller tries again.
      await Promise.allSettled(requests);
      await Promise.all(requests);
    },

    async setMarker(producer, group, marker) {
      const { producerId, producerEpoch } = producer;
      const id = producer.transactionalId!;
      await cluster.askCoordinator(coordinatorOf(producer), (client, connection) =>
        client.addOffsetsToTxnV1.api.async(connection, id, producerId, producerEpoch, group),
      );
      const topics = [{ name: topic, partitions: [commitEntryOf(0, marker)] }];
      await cluster.askCoordinator(['group', group], (client, connection) =>
        client.txnOffsetCommitV2.api.async(connection, id, group, producerId, producerEpoch, -1, '', null, topics),
      );
    },

    endOffset: async () => (await offsetsAt(cluster, topic, [0], LATEST, READ_UNCOMMITTED)).get(0)!,

    async commit(producer) {
      const { transactionalId, producerId, producerEpoch } = producer;
      await cluster.askCoordinator(coordinatorOf(producer), (client, connection) =>
        client.endTxnV1.api.async(connection, transactionalId!, producerId, producerEpoch, true),
      );
    },

    marker: async (group) => (await storedOffsets(cluster, group, topic, [0])).get(0),
  };
}
