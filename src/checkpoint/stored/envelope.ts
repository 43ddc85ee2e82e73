/** The header and footer that identify a stored file and detect damage. Numbers are 32-bit little-endian. */
import { promisify } from 'node:util';
import { crc32, deflateRaw, inflateRaw } from 'node:zlib';
import { MillraceError } from '../../base/errors.js';
import { decodeValue, encodeValue } from '../../data/stored/value.js';
import { type FileReader, type FileStore, writeFile } from '../../objects/store.js';

export interface Format {
  /** The four letters that the file starts with. */
  readonly magic: string;
  /** The version that this release writes. */
  readonly version: number;
  /** The oldest version that can be read. The default is 1. */
  readonly oldest?: number;
}

/** A file starts with its format's magic and version. */
export const HEADER_BYTES = 8;
/** A file ends with a value that describes it, and then that value's size and CRC-32. */
const TRAILER_BYTES = 8;

export function header({ magic, version }: Format): Buffer {
  const bytes = Buffer.alloc(HEADER_BYTES);
  bytes.write(magic, 'latin1');
  bytes.writeUInt32LE(version, 4);
  return bytes;
}

export function footer(format: Format, description: unknown): Buffer {
  const bytes = encodeValue(description);
  const trailer = Buffer.alloc(TRAILER_BYTES);
  trailer.writeUInt32LE(bytes.length, 0);
  trailer.writeUInt32LE(checksumOf(bytes, format.version), 4);
  return Buffer.concat([bytes, trailer]);
}

/** From version 3 on, the version seeds the checksum, so damage cannot make a file pass for an earlier version. */
function checksumOf(bytes: Uint8Array, version: number): number {
  return crc32(bytes, version < 3 ? 0 : version);
}

export class DamagedFile extends MillraceError {
  constructor(files: FileStore, name: string, how: string) {
    super(
      `The checkpoint file ${name} in ${files.location} is damaged: ${how}. Restore it from a backup, or go back to a ` +
        'savepoint (`from`) or to an older checkpoint, if `retain` has kept its manifest there (`fromCheckpoint`). ' +
        'Either repeats the output since then.',
    );
  }
}

/** Builds the error for a file of a later release. `file` is the subject of its message. */
export function laterVersion(file: string, version: number, format: Format): MillraceError {
  return new MillraceError(
    `${file} has format version ${version}, so a later release wrote it: this one reads up to version ` +
      `${format.version}. Upgrade Millrace. If no later release has run here, restore the file from a backup.`,
  );
}

/** Uses the fastest level, since checkpoints are written all the time and seldom read. */
export function compress(bytes: Uint8Array): Promise<Buffer> {
  return promisify(deflateRaw)(bytes, { level: 1 });
}

export function decompress(bytes: Uint8Array): Promise<Buffer> {
  return promisify(inflateRaw)(bytes);
}

/** Writes a file that is only its description, and returns its size. */
export async function writeDescription(
  files: FileStore,
  name: string,
  format: Format,
  description: unknown,
): Promise<number> {
  const bytes = Buffer.concat([header(format), footer(format, description)]);
  await writeFile(files, name, (file) => file.append(bytes));
  return bytes.length;
}

/** Opens a file that a checkpoint needs, so one that is missing is damage. */
export async function openFile(files: FileStore, name: string): Promise<FileReader> {
  const file = await files.open(name);
  if (file === undefined) throw new DamagedFile(files, name, 'it is missing');
  return file;
}

export async function readDescription(files: FileStore, name: string, format: Format): Promise<unknown> {
  return (await readVersioned(files, name, format)).description;
}

/** Checks the header and the footer. */
export async function readVersioned(
  files: FileStore,
  name: string,
  format: Format,
): Promise<{ description: unknown; version: number }> {
  const file = await openFile(files, name);
  try {
    if (file.sizeBytes < HEADER_BYTES + TRAILER_BYTES) throw new DamagedFile(files, name, 'it is cut short');
    const head = await readBytes(file, 0, HEADER_BYTES);
    if (head.toString('latin1', 0, 4) !== format.magic) throw new DamagedFile(files, name, 'its first bytes are wrong');
    const version = head.readUInt32LE(4);
    if (version < (format.oldest ?? 1)) throw new DamagedFile(files, name, 'its first bytes are wrong');
    if (version > format.version)
      throw laterVersion(`The checkpoint file ${name} in ${files.location}`, version, format);
    const trailer = await readBytes(file, file.sizeBytes - TRAILER_BYTES, TRAILER_BYTES);
    const sizeBytes = trailer.readUInt32LE(0);
    const offset = file.sizeBytes - TRAILER_BYTES - sizeBytes;
    const bytes = sizeBytes > 0 && offset >= HEADER_BYTES ? await readBytes(file, offset, sizeBytes) : undefined;
    if (bytes === undefined || checksumOf(bytes, version) !== trailer.readUInt32LE(4)) {
      throw new DamagedFile(files, name, 'it is cut short, or its checksum is wrong');
    }
    return { description: decodeValue(bytes), version };
  } finally {
    await file.close();
  }
}

async function readBytes(file: FileReader, offset: number, sizeBytes: number): Promise<Buffer> {
  const bytes = Buffer.alloc(sizeBytes);
  await file.read(bytes, offset);
  return bytes;
}
