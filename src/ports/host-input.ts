import { type Condition, Turns } from '../base/async/waiting.js';
import { checkOptions } from '../base/check.js';
import { cannotWrite } from '../base/disk.js';
import { inPlace, MillraceError, placed } from '../base/errors.js';
import { type InputChunk, partOf } from '../contracts/internal/host.js';
import type { PushCheck } from './push-check.js';
import { encodeFrame, type Frame } from './stored/frames.js';
import type { HostLog } from './stored/host-log.js';
import type { InputPort, Receipt } from './types.js';

const MEGABYTE = 1024 * 1024;
/** How much may be pushed and not yet read by the job. A read with a receipt waits behind that. */
const BACKLOG_RECORDS = 16_384;
const BACKLOG_BYTES = 16 * MEGABYTE;
const MAX_PUSH_BYTES = 64 * MEGABYTE;
/** The limit on the pushes that wait for room, each counted with its promise. */
const MAX_WAITING_BYTES = 256 * MEGABYTE;
const PUSH_OVERHEAD_BYTES = 256;
const READ_RECORDS = 1024;

interface Push {
  readonly part: Buffer;
  readonly count: number;
  /** After this call, the push's signal cannot withdraw it. */
  stopListening(): void;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

/** A frame that is durable, and that the job has not read to its end. */
interface Unread extends Frame {
  readonly end: number;
  /** The epoch that began with this frame. */
  readonly epoch: number;
}

/** What all the inputs of a job share. */
export interface Epochs {
  current: number;
  /** Is notified of every change of an input. */
  readonly changed: Condition;
}

/** An input's log, between the host's pushes and the job's reads. Pushes that come during one sync share the next. */
export class HostInput {
  readonly port: InputPort<unknown>;
  readonly turns = new Turns();
  /** The log's end, which moves here together with `unread`. */
  durableEnd: number;
  /** Where the job's last read began. */
  private readFrom = -1;
  private readonly waiting = new Set<Push>();
  private waitingBytes = 0;
  private admitted: Push[] = [];
  private readonly unread: Unread[] = [];
  /** The size of all pushes that are admitted, being written, or unread. */
  private readonly backlog = { records: 0, sizeBytes: 0 };
  private refusal: MillraceError | undefined;

  constructor(
    private readonly id: string,
    readonly log: HostLog,
    private readonly epochs: Epochs,
    private readonly check: PushCheck,
  ) {
    const input = this;
    this.durableEnd = log.end;
    this.port = {
      get full() {
        return !input.hasRoom;
      },
      push: (records, options = {}) => this.push(Array.isArray(records) ? records : [records], options),
    };
  }

  /** The job has emitted all that has been pushed, or is going to be. */
  get isRead(): boolean {
    return this.backlog.records === 0 && this.readFrom === this.durableEnd;
  }

  /** The epoch at which a step has handled the records up to `offset`. */
  epochOf(offset: number): number {
    const frame = offset > this.firstUnread ? this.unread.find(({ end }) => end >= offset) : undefined;
    return frame?.epoch ?? this.epochAt(this.firstUnread);
  }

  /** The next attempt reads from its checkpoint. */
  rewind(): void {
    this.readFrom = -1;
  }

  async read(checkpointed: number | undefined, knownEpoch: number): Promise<InputChunk> {
    const { log, unread, epochs } = this;
    const from = log.pastGaps(checkpointed ?? log.start);
    this.readFrom = from;
    while (unread.length > 0 && unread[0]!.end <= from) this.release(unread.shift()!);
    epochs.changed.notify();
    await epochs.changed.until(() => from < this.durableEnd || epochs.current !== knownEpoch);
    const frames: Frame[] = [];
    let position = from;
    // A chunk ends at a gap, since its records are numbered back from its position.
    while (position < this.durableEnd && position - from < READ_RECORDS && log.pastGaps(position) === position) {
      const offset = position;
      const inMemory = offset < this.firstUnread ? undefined : unread.find(({ end }) => end > offset);
      const frame = inMemory ?? (await this.turns.take(() => log.frameAt(offset)));
      frames.push(frame);
      position += frame.count;
    }
    const parts = Buffer.concat(frames.map((frame) => frame.parts));
    return { parts, position, pending: this.durableEnd - position, epoch: this.epochAt(position) };
  }

  /** Refuses the pushes that wait for room and all later ones, and resolves once the others are written. */
  async refuse(refusal: MillraceError): Promise<void> {
    this.refusal ??= refusal;
    for (const push of this.waiting) this.withdraw(push, refusal);
    await this.turns.take(() => this.log.close());
  }

  private get hasRoom(): boolean {
    return this.backlog.records < BACKLOG_RECORDS && this.backlog.sizeBytes < BACKLOG_BYTES;
  }

  private get firstUnread(): number {
    const [first] = this.unread;
    return first === undefined ? this.durableEnd : first.end - first.count;
  }

  /** The epoch of a reader that has read up to `position`. What is read again from the disk has lost its epochs. */
  private epochAt(position: number): number {
    if (position < this.firstUnread) return 0;
    const next = this.unread.find(({ end }) => end > position);
    return next === undefined ? this.epochs.current : next.epoch - 1;
  }

  private async push(records: readonly unknown[], options: { signal?: AbortSignal }): Promise<Receipt> {
    checkOptions('push', options, ['signal']);
    const { signal } = options;
    signal?.throwIfAborted();
    if (this.refusal !== undefined) throw this.refusal;
    if (records.length === 0) return { input: this.id, offset: this.durableEnd };
    const part = this.encode(records);
    return new Promise((resolve, reject) => {
      const abort = (): void => this.withdraw(push, signal!.reason);
      const stopListening = (): void => signal?.removeEventListener('abort', abort);
      const push: Push = { part, count: records.length, stopListening, resolve, reject };
      signal?.addEventListener('abort', abort);
      this.waiting.add(push);
      this.waitingBytes += part.length + PUSH_OVERHEAD_BYTES;
      this.admit();
    });
  }

  private encode(records: readonly unknown[]): Buffer {
    return inPlace({ step: this.id }, () => {
      if (this.waitingBytes > MAX_WAITING_BYTES) {
        throw new MillraceError(
          `Pushes of more than ${MAX_WAITING_BYTES / MEGABYTE} MB are waiting for room. Await each, or shed load while the input is \`full\`.`,
        );
      }
      this.check(records);
      const part = partOf(records);
      if (part.length <= MAX_PUSH_BYTES) return part;
      throw new MillraceError(
        `The push is over the limit of ${MAX_PUSH_BYTES / MEGABYTE} MB. Push fewer records at a time.`,
      );
    });
  }

  private withdraw(push: Push, reason: unknown): void {
    this.stopWaiting(push);
    push.reject(reason);
  }

  private stopWaiting(push: Push): void {
    push.stopListening();
    this.waiting.delete(push);
    this.waitingBytes -= push.part.length + PUSH_OVERHEAD_BYTES;
  }

  private admit(): void {
    for (const push of this.waiting) {
      if (!this.hasRoom) return;
      this.stopWaiting(push);
      this.backlog.records += push.count;
      this.backlog.sizeBytes += push.part.length;
      if (this.admitted.push(push) === 1) void this.turns.take(() => this.write());
    }
  }

  private release({ count, parts }: Frame): void {
    this.backlog.records -= count;
    this.backlog.sizeBytes -= parts.length;
    this.admit();
  }

  private async write(): Promise<void> {
    const { id, log, epochs } = this;
    const pushes = this.admitted;
    this.admitted = [];
    const total = pushes.reduce((sum, push) => sum + push.count, 0);
    const encoded = pushes.map(({ part }) => part);
    const { bytes, count, parts } = encodeFrame(total, encoded);
    let offset = log.end;
    try {
      await log.append(bytes, count);
      this.durableEnd = log.end;
      this.unread.push({ count, parts, end: log.end, epoch: ++epochs.current });
      for (const push of pushes) {
        offset += push.count;
        push.resolve({ input: id, offset });
      }
    } catch (cause) {
      const error = placed(cannotWrite('pushed records', log.path, cause), { step: id });
      for (const push of pushes) push.reject(error);
      this.release({ count, parts });
    }
    epochs.changed.notify();
  }
}
