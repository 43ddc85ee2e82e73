/** A topic and its coordinators in memory. It fences, aborts and checks sequences as Kafka does, and fails on demand. */
import { Fault } from '../../../../src/connectors/kafka/fault.js';
import type { Stored } from '../../../../src/connectors/kafka/offsets.js';
import type { Batch, Outlet, Producer } from '../../../../src/connectors/kafka/sink/outlet.js';
import { batchBytesOf, type Message, messagesInBatch } from '../messages.js';

interface Transaction {
  state: 'open' | 'committed' | 'aborted';
  readonly partitions: Set<number>;
  readonly markers: Map<string, Stored>;
}

interface Entry {
  readonly message: Message;
  readonly transaction: Transaction | undefined;
}

export class Double {
  readonly markers = new Map<string, Stored>();
  readonly batches: { messages: Message[] }[] = [];
  /** The topic refuses a later timestamp. */
  latestTime = Infinity;
  /** Runs before each request takes effect, and again before its answer arrives. It may throw. */
  onStep: (request: string, signal: AbortSignal) => void = () => {};
  private readonly logs: Entry[][];
  private readonly ids = new Map<string, { producer: Producer; open?: Transaction }>();
  private readonly sequences = new Map<string, number>();
  private producers = 0n;

  constructor(partitions = 3) {
    this.logs = Array.from({ length: partitions }, () => []);
  }

  /** What a reader of committed messages sees, by partition: nothing beyond an open transaction. */
  visible(): Message[][] {
    return this.logs.map((log) => {
      const open = log.findIndex(({ transaction }) => transaction?.state === 'open');
      const stable = open < 0 ? log : log.slice(0, open);
      return stable.filter(({ transaction }) => transaction?.state !== 'aborted').map(({ message }) => message);
    });
  }

  /** Each transaction that has ended takes an offset of its own. */
  endOf(partition: number): number {
    const log = this.logs[partition]!;
    const ended = log.flatMap(({ transaction }) => (transaction && transaction.state !== 'open' ? [transaction] : []));
    return log.length + new Set(ended).size;
  }

  get aborted(): number {
    return this.logs.flat().filter(({ transaction }) => transaction?.state === 'aborted').length;
  }

  /** What a coordinator does for a new producer, and when a transaction times out. */
  fence(transactionalId: string): Producer {
    const former = this.ids.get(transactionalId);
    if (former?.open) former.open.state = 'aborted';
    const producerId = former?.producer.producerId ?? this.producers++;
    const producer = { transactionalId, producerId, producerEpoch: (former?.producer.producerEpoch ?? -1) + 1 };
    this.ids.set(transactionalId, { producer });
    return producer;
  }

  connect(signal: AbortSignal): Outlet {
    const request = async <T>(name: string, effect: () => T): Promise<T> => {
      signal.throwIfAborted();
      this.onStep(name, signal);
      const result = effect();
      this.onStep(`${name} done`, signal);
      return result;
    };
    return {
      partitions: () => request('partitions', () => this.logs.length),
      newProducer: (id) =>
        request('newProducer', () =>
          id === null ? { transactionalId: null, producerId: this.producers++, producerEpoch: 0 } : this.fence(id),
        ),
      addPartitions: (producer, partitions) =>
        request('addPartitions', () => {
          for (const partition of partitions) this.transactionOf(producer).partitions.add(partition);
        }),
      produce: async (producer, batches) => {
        for (const batch of batches) await request('produce', () => this.append(producer, batch));
      },
      setMarker: (producer, group, marker) =>
        request('setMarker', () => void this.transactionOf(producer).markers.set(group, marker)),
      endOffset: () => request('endOffset', () => this.endOf(0)),
      commit: (producer) => request('commit', () => this.commit(producer)),
      marker: (group) =>
        request('marker', () => {
          const isUnstable = [...this.ids.values()].some(({ open }) => open?.markers.has(group));
          if (isUnstable) throw new Fault('UNSTABLE_OFFSET_COMMIT');
          return this.markers.get(group);
        }),
    };
  }

  private transactionOf({ transactionalId, producerEpoch }: Producer): Transaction {
    const id = this.ids.get(transactionalId!)!;
    if (id.producer.producerEpoch !== producerEpoch) throw new Fault('INVALID_PRODUCER_EPOCH');
    id.open ??= { state: 'open', partitions: new Set(), markers: new Map() };
    return id.open;
  }

  private append(producer: Producer, batch: Batch): void {
    const { partition, sequence } = batch;
    const messages = messagesInBatch(batchBytesOf(batch.records));
    const transaction = producer.transactionalId === null ? undefined : this.transactionOf(producer);
    if (transaction && !transaction.partitions.has(partition)) throw new Fault('INVALID_TXN_STATE');
    if (messages.some(({ time }) => time > this.latestTime)) throw new Fault('INVALID_TIMESTAMP');
    const key = `${producer.producerId} ${producer.producerEpoch} ${partition}`;
    const expected = this.sequences.get(key) ?? 0;
    if (sequence + messages.length === expected) return;
    if (sequence !== expected) throw new Fault('OUT_OF_ORDER_SEQUENCE_NUMBER');
    this.sequences.set(key, sequence + messages.length);
    this.batches.push({ messages });
    this.logs[partition]!.push(...messages.map((message) => ({ message, transaction })));
  }

  private commit(producer: Producer): void {
    const transaction = this.transactionOf(producer);
    transaction.state = 'committed';
    for (const [group, marker] of transaction.markers) this.markers.set(group, marker);
    this.ids.set(producer.transactionalId!, { producer });
  }
}
