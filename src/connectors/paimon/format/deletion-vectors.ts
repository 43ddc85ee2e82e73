/** A deletion vector marks the rows of one data file that no longer count, by their positions. */
import { crc32 } from 'node:zlib';
import { Bitmap } from '../../../sketches/bitmap.js';
import type { TableFolder } from '../folder.js';

/** A vector is its size, its body, and the body's CRC-32. The body begins with one of these. */
const MAGIC_32 = 0x5e43f2d0;
const MAGIC_64 = 0xd1d33964;
const FRAME_BYTES = 8;

/** `length` is the manifest's, which counts the size and the checksum only for the 64-bit form. */
export async function readDeletionVector(
  folder: TableFolder,
  path: string,
  { offset, length }: { readonly offset: number; readonly length: number },
): Promise<Bitmap> {
  const bytes = await folder.store.read(path, { offset, sizeBytes: length + FRAME_BYTES });
  if (bytes === undefined) throw folder.missing(path);
  try {
    const framed = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const end = 4 + framed.readUInt32BE(0);
    const body = framed.subarray(4, end);
    if (crc32(body) !== framed.readUInt32BE(end)) throw new Error('it fails its checksum');
    return bitmapOf(body);
  } catch (error) {
    throw folder.damaged(path, `the deletion vector at byte ${offset} cannot be read (${(error as Error).message})`);
  }
}

function bitmapOf(body: Buffer): Bitmap {
  const magic = body.readUInt32BE(0);
  if (magic === MAGIC_32) return Bitmap.fromBytes(body.subarray(4));
  if (magic !== MAGIC_64) throw new Error('it is of an unknown kind');
  // It has a count of 32-bit bitmaps, and before each the high half of its positions.
  const count = body.readBigUInt64LE(4);
  if (count === 0n) return new Bitmap();
  if (count > 1n || body.readUInt32LE(12) !== 0) throw new Error('it has positions beyond 2^32');
  return Bitmap.fromBytes(body.subarray(16));
}
