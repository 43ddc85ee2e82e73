/** Synchronous reads of a file by byte offset. */
import { closeSync, openSync, readSync } from 'node:fs';

/** Gives fewer bytes if the file ends first. The result starts at offset 0 of an ArrayBuffer of its own. */
export function readUpTo(fd: number, start: number, end: number): Buffer<ArrayBuffer> {
  return readInto(fd, Buffer.allocUnsafeSlow(Math.max(0, end - start)), start);
}

/** Returns the part of `bytes` that the file has filled. */
export function readInto<Memory extends ArrayBufferLike>(
  fd: number,
  bytes: Buffer<Memory>,
  start: number,
): Buffer<Memory> {
  for (let filled = 0; filled < bytes.length; ) {
    const count = readSync(fd, bytes, filled, bytes.length - filled, start + filled);
    if (count === 0) return bytes.subarray(0, filled);
    filled += count;
  }
  return bytes;
}

export function withDescriptor<Result>(path: string, use: (fd: number) => Result): Result {
  const fd = openSync(path, 'r');
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Thrown by a read of a remote file for a range that is not at hand. It is no Error, as it needs no stack trace. */
export class Unfetched {
  constructor(
    readonly start: number,
    readonly end: number,
  ) {}
}
