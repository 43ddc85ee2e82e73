/**
 * A spool is the hidden file in which one worker keeps one checkpoint's chunks, of all partitions. It is a row of
 * frames: the sizes of a label and a body, the CRC-32 of both, the label, the body. The first frame's body is its
 * `Recipe` as JSON. Each other's label is a partition, and its body a chunk.
 */
import { fstatSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { MillraceError } from '../../../base/errors.js';
import { readInto, readUpTo, withDescriptor } from '../../../formats/read-range.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import type { OutputLayout } from '../write/encoding.js';

/**
 * This version covers `PreparedSpool`, the spool and its chunks, and the list of moves that publishes them. Version 1
 * lacks only `needsMark` and the layout's `markedHeader`.
 */
export const SPOOL_VERSION = 2;

/** Checkpoints store one for each spool that is not yet published, so it is small. */
export interface PreparedSpool {
  readonly version: number;
  readonly dir: string;
  readonly hidden: string;
  readonly checkpoint: number;
  readonly sizeBytes: number;
  /** Set if it has a line of CSV that is read back rightly only below the layout's marked header. */
  readonly needsMark?: boolean;
}

export interface Recipe {
  readonly layout: OutputLayout;
  readonly fileBytes: number;
}

/** Where a frame's body is. */
export interface ChunkRange {
  readonly path: string;
  readonly offset: number;
  readonly sizeBytes: number;
  readonly crc: number;
}

const HEAD_BYTES = 12;

/** All of a frame that comes before its body. */
export function frameHeadOf(label: string, body: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(HEAD_BYTES + label.length);
  frame.writeUInt32LE(label.length, 0);
  frame.writeUInt32LE(body.length, 4);
  frame.writeUInt32LE(crc32(body, crc32(label)), 8);
  frame.write(label, HEAD_BYTES, 'latin1');
  return frame;
}

/** Adds the spool's chunks to those of their partitions. An empty file stands for a spool that the user has given up. */
export function indexSpool(
  dir: string,
  spool: PreparedSpool,
  partitions: Map<string, ChunkRange[]>,
): Recipe | undefined {
  const path = join(dir, spool.hidden);
  return withDescriptor(path, (fd) => {
    const { size } = fstatSync(fd);
    if (size !== 0 && size !== spool.sizeBytes) throw lostSpool(path, 'has been changed');
    let recipe: Recipe | undefined;
    for (let at = 0; at < size; ) {
      const head = readUpTo(fd, at, at + HEAD_BYTES);
      if (head.length < HEAD_BYTES) throw lostSpool(path, 'has been changed');
      const offset = at + HEAD_BYTES + head.readUInt32LE(0);
      const chunk = { path, offset, sizeBytes: head.readUInt32LE(4), crc: head.readUInt32LE(8) };
      if (offset + chunk.sizeBytes > size) throw lostSpool(path, 'has been changed');
      const label = readUpTo(fd, at + HEAD_BYTES, offset).toString('latin1');
      if (at === 0) recipe = JSON.parse(readChunk(label, chunk).toString()) as Recipe;
      else if (partitions.has(label)) partitions.get(label)!.push(chunk);
      else partitions.set(label, [chunk]);
      at = offset + chunk.sizeBytes;
    }
    return recipe;
  });
}

/** The result is added to `into`, if that is given. */
export function readChunk(
  label: string,
  { path, offset, sizeBytes, crc }: ChunkRange,
  into: ByteBuffer = new ByteBuffer(),
): Buffer {
  const start = into.reserve(sizeBytes);
  into.length = start + sizeBytes;
  const body = withDescriptor(path, (fd) => readInto(fd, into.bytes.subarray(start, into.length), offset));
  if (crc32(body, crc32(label)) !== crc) throw lostSpool(path, 'has been changed');
  return body;
}

export function lostSpool(path: string, how: string): MillraceError {
  const fix = 'Put it back or, to go on without those records, put an empty file in its place.';
  return new MillraceError(`${path}, which holds records that are yet to be published, ${how}. ${fix}`);
}
