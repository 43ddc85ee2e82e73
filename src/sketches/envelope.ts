/**
 * What surrounds the bytes of the sketches whose formats are Millrace's own. It is a stored format.
 *
 *     4 letters for the kind | u8 version | body | u32 CRC-32 of all before it, little-endian
 */
import { crc32 } from 'node:zlib';
import { MillraceError } from '../base/errors.js';
import { checkBytes, unreadable } from './refusals.js';

const MAGIC_BYTES = 4;
const BODY_AT = MAGIC_BYTES + 1;
const CHECKSUM_BYTES = 4;

export interface Envelope {
  readonly name: string;
  readonly magic: string;
  readonly version: number;
}

/** The result fills an ArrayBuffer of its own. */
export function seal({ magic, version }: Envelope, bodyBytes: number, writeBody: (body: Buffer) => void): Uint8Array {
  const end = BODY_AT + bodyBytes;
  const bytes = Buffer.alloc(end + CHECKSUM_BYTES);
  bytes.write(magic, 'latin1');
  bytes[MAGIC_BYTES] = version;
  writeBody(bytes.subarray(BODY_AT, end));
  bytes.writeUInt32LE(crc32(bytes.subarray(0, end)), end);
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Returns the body, as a view on `sealed`. */
export function unseal({ name, magic, version }: Envelope, sealed: Uint8Array, leastBodyBytes: number): Buffer {
  checkBytes(name, sealed);
  const end = sealed.length - CHECKSUM_BYTES;
  if (end < BODY_AT) throw unreadable(name, 'they end too soon');
  const bytes = Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length);
  if (bytes.toString('latin1', 0, MAGIC_BYTES) !== magic) throw unreadable(name, `they do not start with '${magic}'`);
  if (bytes[MAGIC_BYTES] !== version) {
    throw new MillraceError(
      `The bytes of a ${name} have the unknown format version ${bytes[MAGIC_BYTES]}. ` +
        'A later release wrote them, unless they are damaged. Upgrade Millrace.',
    );
  }
  if (crc32(bytes.subarray(0, end)) !== bytes.readUInt32LE(end)) {
    throw unreadable(name, 'their checksum is wrong, so they are damaged or cut short');
  }
  if (end - BODY_AT < leastBodyBytes) throw unreadable(name, 'they end too soon');
  return bytes.subarray(BODY_AT, end);
}
