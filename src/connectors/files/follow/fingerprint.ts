/** Recognises what has been read by its content: a truncated file keeps its identity, and its copy gets another. */
import { crc32 } from 'node:zlib';
import { FINGERPRINT_BYTES } from '../read-file.js';
import type { OpenFile } from './disk-file.js';

export interface Fingerprint {
  readonly offset: number;
  /** The first bytes before `offset`, a character each. A checksum could not recognise a shorter copy. */
  readonly head: string;
  /** Covers the last bytes before `offset`. */
  readonly tailCrc: number;
}

export const NOTHING_READ: Fingerprint = { offset: 0, head: '', tailCrc: 0 };

export function fingerprintOf(file: OpenFile, offset: number): Fingerprint {
  return {
    offset,
    head: file.read(0, Math.min(offset, FINGERPRINT_BYTES)).toString('latin1'),
    tailCrc: crc32(file.read(Math.max(0, offset - FINGERPRINT_BYTES), offset)),
  };
}

export function holds(file: OpenFile, { offset, head, tailCrc }: Fingerprint): boolean {
  if (offset === 0) return true;
  const found = fingerprintOf(file, offset);
  return found.head === head && found.tailCrc === tailCrc;
}

/** Whether the file starts as the one that was read, as far as both go. */
export function startsAlike(file: OpenFile, { head }: Fingerprint): boolean {
  const found = file.read(0, head.length).toString('latin1');
  return found !== '' && head.startsWith(found);
}
