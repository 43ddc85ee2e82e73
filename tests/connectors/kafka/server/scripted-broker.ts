/**
 * One broker on loopback whose logs a test can truncate, replace and damage, which librdkafka's mock cannot do. It
 * answers what a source asks, and checks leader epochs as Kafka does. It takes what a sink sends, with no transactions.
 * With peers it is a cluster, in which one broker has every role.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32c, createRecordsBatch, Reader, Writer } from '@platformatic/kafka';
import { onTestFinished } from 'vitest';
import { HOST } from '../../services/ports.js';

const [FETCH, LIST_OFFSETS, METADATA, OFFSET_COMMIT, OFFSET_FETCH, FIND_COORDINATOR] = [1, 2, 3, 8, 9, 10];
const [API_VERSIONS, OFFSET_FOR_LEADER_EPOCH, SASL_HANDSHAKE, SASL_AUTHENTICATE] = [18, 23, 17, 36];
const [PRODUCE, INIT_PRODUCER_ID, ADD_PARTITIONS_TO_TXN, ADD_OFFSETS_TO_TXN, END_TXN, TXN_OFFSET_COMMIT] = [
  0, 22, 24, 25, 26, 28,
];
const [OFFSET_OUT_OF_RANGE, FENCED_LEADER_EPOCH, UNKNOWN_LEADER_EPOCH] = [1, 74, 75];
const EARLIEST = -2n;
const CONTROL_AND_TRANSACTIONAL = 48;
const IDLE_MS = 5;
export const TIME = 1_700_000_000_000;

type BatchOptions = Parameters<typeof createRecordsBatch>[1];

interface Batch {
  readonly first: number;
  readonly next: number;
  readonly bytes: Buffer;
}

export class Log {
  batches: Batch[] = [];
  start = 0;
  end = 0;
  /** Each leader epoch, and the offset at which it began. */
  epochs: [epoch: number, start: number][] = [[0, 0]];

  get epoch(): number {
    return this.epochs.at(-1)![0];
  }

  /** Adds one batch, and returns its bytes as they are stored. */
  append(values: readonly unknown[], options: BatchOptions = {}): Buffer {
    return this.add(
      values.map((value) => ({ value: Buffer.from(`${value}`) })),
      options,
    );
  }

  /** Adds one batch. A value that is no buffer or null is JSON. */
  appendMessages(messages: readonly (readonly [key: unknown, value: unknown])[]): void {
    const bytesOf = (part: unknown) =>
      part === null || Buffer.isBuffer(part) ? part : Buffer.from(JSON.stringify(part));
    this.add(messages.map(([key, value]) => ({ key: bytesOf(key), value: bytesOf(value) })) as never, {});
  }

  /** Adds a batch as a producer sent it. */
  take(sent: Buffer): void {
    const [bytes, count] = [Buffer.from(sent), sent.readInt32BE(57)];
    bytes.writeBigInt64BE(BigInt(this.end));
    bytes.writeInt32BE(this.epoch, 12);
    this.batches.push({ first: this.end, next: this.end + count, bytes });
    this.end += count;
  }

  appendCommitMarker(): Buffer {
    const bytes = this.add([{ key: Buffer.from([0, 0, 0, 1]), value: Buffer.alloc(6) }], {});
    bytes.writeInt16BE(CONTROL_AND_TRANSACTIONAL, 21);
    bytes.writeUInt32BE(crc32c(bytes.subarray(21)), 17);
    return bytes;
  }

  /** A new leader takes over, which has the log only up to `end`. */
  elect(end = this.end): void {
    const epoch = this.epoch + 1;
    this.truncate(end);
    this.epochs = [...this.epochs.filter(([, start]) => start < end), [epoch, end]];
  }

  truncate(end: number): void {
    this.batches = this.batches.filter(({ next }) => next <= end);
    this.end = end;
  }

  /** The batches from `offset` on, up to the one that reaches `maxBytes`. */
  from(offset: number, maxBytes: number): Buffer[] {
    const found: Buffer[] = [];
    for (const { next, bytes } of this.batches) {
      if (next <= offset) continue;
      found.push(bytes);
      maxBytes -= bytes.length;
      if (maxBytes <= 0) break;
    }
    return found;
  }

  endOf(epoch: number): [epoch: number, end: number] {
    if (epoch === this.epoch) return [epoch, this.end];
    const later = this.epochs.find(([each]) => each > epoch);
    return later ? [this.epochs.findLast(([each]) => each <= epoch)?.[0] ?? epoch, later[1]] : [-1, -1];
  }

  errorFor(currentEpoch: number): number {
    if (currentEpoch === -1 || currentEpoch === this.epoch) return 0;
    return currentEpoch < this.epoch ? FENCED_LEADER_EPOCH : UNKNOWN_LEADER_EPOCH;
  }

  private add(messages: readonly { key?: Buffer; value: Buffer }[], options: BatchOptions): Buffer {
    const records = messages.map((message) => ({ ...message, topic: '', timestamp: BigInt(TIME) }));
    this.take(createRecordsBatch(records, options).buffer);
    return this.batches.at(-1)!.bytes;
  }
}

export class ScriptedBroker {
  address = '';
  clusterId = 'first';
  topicId: string = randomUUID();
  /** By topic and partition. */
  readonly topics: Record<string, Log[]> = { t: [new Log()] };
  /** By `topic/partition`, for any group. */
  readonly committed = new Map<string, [offset: bigint, epoch: number]>();
  private readonly notes = new Map<string, string | null>();
  /** Changes a copy of a partition's batches on their way to the client. */
  tamper: (records: Buffer) => Buffer = (records) => records;
  /** Sends only one partition's batches in an answer, as Kafka does when they are larger than was asked for. */
  hasLargeBatches = false;
  /** Leader epochs that the next answers about a topic give, in place of the true ones. */
  staleEpochs: number[] = [];
  /** Sees each request to sign in with OAUTHBEARER, and gives the answer, which is empty for a yes. */
  signIn: (message: string) => string = () => '';
  /** How many of the next fetches are refused as out of range, as a former leader that lags would. */
  falseRefusals = 0;
  /** Those that keep their connections open, and answer nothing. */
  readonly frozen = new Set<number>();
  /** It leads each partition, and is each coordinator. */
  leader = 0;
  /** By broker. */
  readonly ports: number[] = [];
  offsetsAsked = 0;
  /** Called after each answer about a partition's offsets has been made. */
  onOffsetsTold: () => void = () => {};
  private readonly servers: Server[] = [];
  /** With the broker of each. */
  private readonly sockets = new Map<Socket, number>();

  /** Metadata 10 is that of Kafka 2.8, the first with topic ids. Kafka 2.5 has version 9. */
  private constructor(private readonly metadataVersion: 9 | 10) {}

  /** It is closed when the test ends. */
  static async start(metadataVersion?: 9 | 10, count?: number): Promise<ScriptedBroker> {
    const broker = await ScriptedBroker.listen(metadataVersion, count);
    onTestFinished(() => {
      for (const server of broker.servers) server.close();
      broker.hangUp();
    });
    return broker;
  }

  static async listen(metadataVersion: 9 | 10 = 10, count = 1): Promise<ScriptedBroker> {
    const broker = new ScriptedBroker(metadataVersion);
    for (let id = 0; id < count; id++) {
      const server = createServer((socket) => void broker.serve(id, socket).catch(() => socket.destroy()));
      await once(server.listen(0, HOST), 'listening');
      broker.servers.push(server);
      broker.ports.push((server.address() as AddressInfo).port);
    }
    broker.address = broker.ports.map((port) => `${HOST}:${port}`).join();
    return broker;
  }

  /** Partition 0 of `t`. */
  get log(): Log {
    return this.topics.t![0]!;
  }

  /** Deletes `t` and makes it again. */
  recreate(): Log {
    this.topicId = randomUUID();
    this.topics.t = [new Log()];
    return this.log;
  }

  hangUp(): void {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  openTo(id: number): number {
    return [...this.sockets].filter(([socket, own]) => own === id && !socket.destroyed).length;
  }

  private async serve(id: number, socket: Socket): Promise<void> {
    this.sockets.set(socket.setNoDelay(), id);
    let unread = Buffer.alloc(0);
    for await (const chunk of socket) {
      if (this.frozen.has(id)) continue;
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readInt32BE()) {
        const request = Reader.from(unread.subarray(4, 4 + unread.readInt32BE()));
        unread = unread.subarray(4 + unread.readInt32BE());
        const [key, version] = [request.readInt16(), request.readInt16()];
        const response = Writer.create().appendInt32(request.readInt32());
        request.readNullableString(false);
        await this.answer(key, version, request, response);
        socket.write(response.prependLength().buffer);
      }
    }
  }

  private async answer(key: number, version: number, request: Reader, response: Writer): Promise<unknown> {
    if (key === API_VERSIONS) return this.versions(response);
    if (key === METADATA) return this.metadata(version, request.skip(1), response.appendTaggedFields());
    if (key === FETCH) return this.fetch(request, response);
    if (key === LIST_OFFSETS) return this.listOffsets(request, response);
    if (key === OFFSET_FOR_LEADER_EPOCH) return this.endOfEpoch(request, response);
    if (key === OFFSET_COMMIT) return this.commit(request, response);
    if (key === OFFSET_FETCH) return this.storedOffsets(request, response);
    if (key === SASL_HANDSHAKE) return response.appendInt16(0).appendInt32(1).appendString('OAUTHBEARER', false);
    if (key === SASL_AUTHENTICATE) {
      const answer = this.signIn(request.readBytes(false).toString());
      return response.appendInt16(0).appendString(null, false).appendBytes(Buffer.from(answer), false).appendInt64(0n);
    }
    if (key !== FIND_COORDINATOR) return this.answerSink(key, request, response);
    response.appendInt32(0).appendInt16(0).appendString(null, false);
    return response.appendInt32(this.leader).appendString(HOST, false).appendInt32(this.ports[this.leader]!);
  }

  private answerSink(key: number, request: Reader, response: Writer): unknown {
    request.readNullableString(false);
    if (key === PRODUCE) {
      this.eachPartition(request.skip(6), response, (log, index) => {
        log.take(request.readBytes(false));
        response.appendInt32(index).appendInt16(0).appendInt64(0n).appendInt64(-1n).appendInt64(0n);
      });
      return response.appendInt32(0);
    }
    response.appendInt32(0);
    if (key === INIT_PRODUCER_ID) return response.appendInt16(0).appendInt64(1n).appendInt16(0);
    if (key === ADD_OFFSETS_TO_TXN || key === END_TXN) return response.appendInt16(0);
    if (key === ADD_PARTITIONS_TO_TXN) {
      return this.eachPartition(request.skip(10), response, (_, index) => response.appendInt32(index).appendInt16(0));
    }
    if (key !== TXN_OFFSET_COMMIT) throw new Error(`The request ${key} is not scripted.`);
    request.readString(false);
    return this.store(request.skip(10), response);
  }

  private versions(response: Writer): void {
    const newest = [
      [FETCH, 11],
      [SASL_AUTHENTICATE, 1],
      [METADATA, this.metadataVersion],
      [OFFSET_FETCH, 5],
      [OFFSET_FOR_LEADER_EPOCH, 3],
    ] as const;
    response.appendInt16(0).appendInt32(newest.length);
    for (const [key, version] of newest) response.appendInt16(key).appendInt16(0).appendInt16(version);
    response.appendInt32(0);
  }

  private metadata(version: number, request: Reader, response: Writer): void {
    const name = request.skip(version === 10 ? 17 : 1).readString();
    const staleEpoch = this.staleEpochs.shift();
    response.appendInt32(0);
    response.appendArray([...this.ports.entries()], (out, [id, port]) =>
      out.appendInt32(id).appendString(HOST).appendInt32(port).appendString(null),
    );
    response.appendString(this.clusterId).appendInt32(0);
    response.appendArray([name], (out) => {
      out.appendInt16(0).appendString(name);
      if (version === 10) out.appendUUID(this.topicId);
      out.appendBoolean(false).appendArray([...this.topics[name]!.entries()], (_, [partition, log]) => {
        out.appendInt16(0).appendInt32(partition).appendInt32(this.leader);
        // The three lists of replicas are empty.
        out.appendInt32(staleEpoch ?? log.epoch).append(Buffer.from([1, 1, 1]));
      });
      out.appendInt32(0);
    });
    response.appendInt32(0).appendTaggedFields();
  }

  /** Reads a request's topics and partitions and writes the same in the response, each followed by what `answer` adds. */
  private eachPartition(
    request: Reader,
    response: Writer,
    answer: (log: Log, index: number, name: string) => void,
  ): void {
    const copyCount = (): number => {
      const count = request.readInt32();
      response.appendInt32(count);
      return count;
    };
    for (let topics = copyCount(); topics > 0; topics--) {
      const topic = request.readString(false);
      response.appendString(topic, false);
      for (let partitions = copyCount(); partitions > 0; partitions--) {
        const index = request.readInt32();
        answer(this.topics[topic]![index]!, index, `${topic}/${index}`);
      }
    }
  }

  private async fetch(request: Reader, response: Writer): Promise<void> {
    if (request.skip(4).readInt32() > 0) await sleep(IDLE_MS);
    let isFull = false;
    this.eachPartition(request.skip(17), response.appendInt32(0).appendInt16(0).appendInt32(0), (log, index) => {
      const [epoch, offset] = [request.readInt32(), Number(request.readInt64())];
      const maxBytes = request.skip(8).readInt32();
      const error =
        log.errorFor(epoch) ||
        (offset < log.start || offset > log.end || this.falseRefusals-- > 0 ? OFFSET_OUT_OF_RANGE : 0);
      const batches = error || isFull ? [] : log.from(offset, maxBytes);
      isFull ||= this.hasLargeBatches && batches.length > 0;
      response.appendInt32(index).appendInt16(error);
      for (const each of [log.end, log.end, log.start]) response.appendInt64(BigInt(each));
      response.appendInt32(-1).appendInt32(-1);
      response.appendBytes(batches.length > 0 ? this.tamper(Buffer.concat(batches)) : Buffer.alloc(0), false);
    });
  }

  private listOffsets(request: Reader, response: Writer): void {
    this.offsetsAsked++;
    this.eachPartition(request.skip(5), response.appendInt32(0), (log, index) => {
      const time = request.readInt64();
      const offset = time === EARLIEST ? log.start : time < 0n ? log.end : time <= TIME ? log.start : -1;
      response.appendInt32(index).appendInt16(0).appendInt64(-1n).appendInt64(BigInt(offset));
    });
    this.onOffsetsTold();
  }

  private endOfEpoch(request: Reader, response: Writer): void {
    this.eachPartition(request.skip(4), response.appendInt32(0), (log, index) => {
      const error = log.errorFor(request.readInt32());
      const [epoch, end] = log.endOf(request.readInt32());
      response.appendInt16(error).appendInt32(index).appendInt32(epoch).appendInt64(BigInt(end));
    });
  }

  private commit(request: Reader, response: Writer): void {
    request.readString(false);
    request.skip(4).readString(false);
    request.readNullableString(false);
    this.store(request, response.appendInt32(0));
  }

  private store(request: Reader, response: Writer): void {
    this.eachPartition(request, response, (_, index, name) => {
      this.committed.set(name, [request.readInt64(), request.readInt32()]);
      this.notes.set(name, request.readNullableString(false));
      response.appendInt32(index).appendInt16(0);
    });
  }

  private storedOffsets(request: Reader, response: Writer): void {
    request.readString(false);
    this.eachPartition(request, response.appendInt32(0), (_, index, name) => {
      const [offset, epoch] = this.committed.get(name) ?? [-1n, -1];
      response
        .appendInt32(index)
        .appendInt64(offset)
        .appendInt32(epoch)
        .appendString(this.notes.get(name) ?? '', false)
        .appendInt16(0);
    });
    response.appendInt16(0);
  }
}
