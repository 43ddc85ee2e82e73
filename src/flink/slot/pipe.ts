/**
 * The two pipes between a slot's process and `Bridge.java`. A frame starts with four big-endian words: its size, its
 * kind, and two whose meaning depends on the kind. It is padded to a multiple of 8 bytes. A kind from 0 up is the slot
 * that the frame is for, and Flink delivers it there unchanged.
 */
import { Socket, type SocketConstructorOpts } from 'node:net';

export const HEADER_BYTES = 16;

/** From the bridge. `START` has the slot and the number of slots; the rest, a checkpoint's id. */
export const START = -1;
export const TRIGGER = -2;
export const COMPLETE = -3;
export const ABORTED = -4;
/** To the bridge. After `FAIL` Flink restarts the job. */
export const ANSWER = -5;
export const FAIL = -6;
export const FAIL_FOR_GOOD = -7;
export const END = -8;

const INPUT_BYTES = 1024 * 1024;
/** Frames of these sizes, which the relay's are, go out in buffers that are used again. New memory costs page faults. */
const POOLED_BYTES = { least: 32 * 1024, most: HEADER_BYTES + 256 * 1024 };
const MAX_SPARE_BUFFERS = 16;

export interface Frame {
  readonly kind: number;
  readonly first: number;
  readonly second: number;
  /** A received body is valid only while its frame is being handled. */
  readonly body?: Uint8Array;
}

export type SendFrame = (frame: Frame) => void;

const padded = (sizeBytes: number): number => Math.ceil(sizeBytes / 8) * 8;

/** `room`, if it is given, must be large enough. */
export function encodeFrame({ kind, first, second, body }: Frame, room?: Buffer): Buffer {
  const sizeBytes = HEADER_BYTES + (body?.length ?? 0);
  const bytes = room?.subarray(0, padded(sizeBytes)) ?? Buffer.allocUnsafe(padded(sizeBytes));
  bytes.writeInt32BE(sizeBytes, 0);
  bytes.writeInt32BE(kind, 4);
  bytes.writeInt32BE(first, 8);
  bytes.writeInt32BE(second, 12);
  if (body !== undefined) bytes.set(body, HEADER_BYTES);
  return bytes.fill(0, sizeBytes);
}

/** Cuts a stream into frames. It is read straight into one buffer, in which every frame starts at a multiple of 8. */
export class FrameReader {
  private bytes = Buffer.allocUnsafeSlow(INPUT_BYTES);
  private filledBytes = 0;

  constructor(private readonly handle: (frame: Required<Frame>) => void) {}

  /** Where the next read goes. */
  room(): Buffer {
    return this.bytes.subarray(this.filledBytes);
  }

  noteRead(readBytes: number): void {
    const { bytes } = this;
    const end = this.filledBytes + readBytes;
    let at = 0;
    let nextBytes = 0;
    while (end - at >= HEADER_BYTES) {
      const sizeBytes = bytes.readInt32BE(at);
      nextBytes = padded(sizeBytes);
      if (end - at < nextBytes) break;
      this.handle({
        kind: bytes.readInt32BE(at + 4),
        first: bytes.readInt32BE(at + 8),
        second: bytes.readInt32BE(at + 12),
        body: bytes.subarray(at + HEADER_BYTES, at + sizeBytes),
      });
      at += nextBytes;
      nextBytes = 0;
    }
    const capacityBytes = Math.max(nextBytes, INPUT_BYTES);
    if (capacityBytes !== bytes.length) this.bytes = Buffer.allocUnsafeSlow(capacityBytes);
    if (at > 0 || this.bytes !== bytes) bytes.copy(this.bytes, 0, at, end);
    this.filledBytes = end - at;
  }
}

/** What waits to be written is bounded by the relay's credits, and by the calls that are under way. */
export function openPipes(handle: (frame: Required<Frame>) => void, closed: () => void): SendFrame {
  const reader = new FrameReader(handle);
  const onread = { buffer: () => reader.room(), callback: (readBytes: number) => reader.noteRead(readBytes) };
  const input = new Socket({ fd: 3, writable: false, onread } as SocketConstructorOpts);
  const output = new Socket({ fd: 4, readable: false });
  input.on('end', closed).on('error', closed).resume();
  output.on('error', closed);
  const spare: Buffer[] = [];
  return (frame) => {
    const sizeBytes = HEADER_BYTES + (frame.body?.length ?? 0);
    if (sizeBytes < POOLED_BYTES.least || sizeBytes > POOLED_BYTES.most) return void output.write(encodeFrame(frame));
    const room = spare.pop() ?? Buffer.allocUnsafeSlow(POOLED_BYTES.most);
    output.write(encodeFrame(frame, room), () => spare.length < MAX_SPARE_BUFFERS && spare.push(room));
  };
}
