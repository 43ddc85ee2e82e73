/** Calls a source as the engine does. */
import { type KafkaRecord, type KafkaSourceOptions, kafkaSource } from '../../../../src/connectors/kafka/index.js';
import type { Read, Source, SplitState } from '../../../../src/contracts/connector.js';
import { brokers, jobContext, PARTITIONS } from './broker.js';

export type Options = Omit<KafkaSourceOptions<unknown, unknown>, 'brokers'> & { brokers?: string };
export type KafkaRead = Read<KafkaRecord<unknown, unknown>, unknown>;

export class Reading {
  readonly source: Source<KafkaRecord<unknown, unknown>>;
  private listing: AsyncIterator<string> | undefined;

  constructor(
    options: Options,
    private readonly known: readonly string[] = [],
    readonly context = jobContext(),
  ) {
    this.source = kafkaSource({ brokers, ...options });
  }

  async reconcile(stored: readonly SplitState<unknown>[], isFinished = false): Promise<readonly SplitState<unknown>[]> {
    return structuredClone((await this.source.reconcile?.(stored, { ...this.context, isFinished })) ?? stored);
  }

  /** The next names, or fewer if the listing ends. */
  async splits(count = PARTITIONS): Promise<string[]> {
    this.listing ??= (await this.source.splits(this.context, this.known)) as AsyncGenerator<string>;
    const names: string[] = [];
    while (names.length < count) {
      const { done, value } = await this.listing.next();
      if (done) break;
      names.push(value);
    }
    return names;
  }

  open(split: string, from?: unknown): AsyncGenerator<KafkaRead> {
    return this.source.read(split, from, this.context) as AsyncGenerator<KafkaRead>;
  }

  /** Until the split has caught up, or ends. */
  async reads(split: string, from?: unknown): Promise<KafkaRead[]> {
    const reads: KafkaRead[] = [];
    for await (const read of this.open(split, from)) {
      reads.push(read);
      if (read.pending === 0 && !split.includes('..')) break;
    }
    return reads;
  }

  async records(split: string, from?: unknown): Promise<KafkaRecord<unknown, unknown>[]> {
    return (await this.reads(split, from)).flatMap((read) => read.records);
  }

  async values(...splits: string[]): Promise<unknown[]> {
    const records = await Promise.all(splits.toSorted().map((split) => this.records(split)));
    return records.flat().map(({ value }) => value);
  }
}
