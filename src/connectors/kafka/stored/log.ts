/**
 * Messages as a checkpoint stores them, one after another: the time as a double, the key, the value, the number of
 * headers, and each one's name and value. Bytes follow their length, which is -1 for null. All is little-endian.
 */

import { checkVersion } from '../../stored-version.js';
import type { Message } from '../sink/message.js';

/** What one worker wrote before one checkpoint. */
export interface PreparedLog {
  readonly version: 1 | 2;
  readonly checkpoint: number;
  readonly log: Uint8Array;
  /** The option as the run that wrote this had it. Version 1 lacks it. */
  readonly whenMarkerMissing?: string;
}

export function checkPrepared({ version }: PreparedLog): void {
  if (version !== 1) checkVersion('Kafka messages', version, 2);
}

export class LogWriter {
  sizeBytes = 0;
  private buffer = Buffer.alloc(0);

  add({ time, key, value, headers }: Message): void {
    this.reserve(8);
    this.sizeBytes = this.buffer.writeDoubleLE(time, this.sizeBytes);
    this.addBytes(key);
    this.addBytes(value);
    this.addCount(headers.length);
    for (const header of headers) for (const part of header) this.addBytes(part);
  }

  take(): Uint8Array {
    const log = new Uint8Array(this.buffer.subarray(0, this.sizeBytes));
    this.sizeBytes = 0;
    return log;
  }

  private addBytes(bytes: Buffer | null): void {
    this.addCount(bytes?.length ?? -1);
    if (bytes === null) return;
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.sizeBytes);
    this.sizeBytes += bytes.length;
  }

  private addCount(count: number): void {
    this.reserve(4);
    this.sizeBytes = this.buffer.writeInt32LE(count, this.sizeBytes);
  }

  private reserve(bytes: number): void {
    const needed = this.sizeBytes + bytes;
    if (needed > this.buffer.length) this.buffer = Buffer.concat([this.buffer], Math.ceil(1.5 * needed));
  }
}

/** The messages are views of the log. */
export function* messagesIn(log: Uint8Array): Generator<Message> {
  const buffer = Buffer.from(log.buffer, log.byteOffset, log.length);
  let at = 0;
  const skip = (bytes: number): number => {
    at += bytes;
    return at - bytes;
  };
  const count = (): number => buffer.readInt32LE(skip(4));
  const bytes = (): Buffer | null => {
    const length = count();
    return length < 0 ? null : buffer.subarray(skip(length), at);
  };
  while (at < buffer.length) {
    const time = buffer.readDoubleLE(skip(8));
    const key = bytes();
    const value = bytes();
    const headers: [Buffer, Buffer | null][] = [];
    for (let left = count(); left > 0; left--) headers.push([bytes()!, bytes()]);
    yield { key, value, headers, time };
  }
}
