/**
 * The roots of an LMDB's blocks, in a file for each checkpoint that is named after it. A file has doubles: the size that
 * the LMDB had, a checksum, and the root. Like the LMDB, it is not synced.
 */
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

const SUFFIX = '.root';

export function saveRoot(folder: string, checkpoint: string, root: Float64Array): void {
  const numbers = new Float64Array(2 + root.length);
  numbers.set([dataBytesIn(folder), crc32(root)]);
  numbers.set(root, 2);
  writeFileSync(join(folder, checkpoint + SUFFIX), numbers);
}

export function readRoot(folder: string, checkpoint: string): Float64Array | undefined {
  if (!readdirSync(folder).includes(checkpoint + SUFFIX)) return undefined;
  const bytes = new Uint8Array(readFileSync(join(folder, checkpoint + SUFFIX)));
  const numbers = new Float64Array(bytes.buffer, 0, bytes.length >> 3);
  const root = numbers.slice(2);
  // An LMDB never shrinks, and one that has been cut short reads as empty, or crashes the process.
  return numbers[0]! <= dataBytesIn(folder) && numbers[1] === crc32(root) ? root : undefined;
}

export function removeOtherRoots(folder: string, checkpoint: string): void {
  for (const name of readdirSync(folder))
    if (name.endsWith(SUFFIX) && name !== checkpoint + SUFFIX) rmSync(join(folder, name));
}

function dataBytesIn(folder: string): number {
  return statSync(join(folder, 'data.mdb')).size;
}
