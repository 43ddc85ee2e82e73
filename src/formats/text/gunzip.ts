/**
 * Unzips gzip piece by piece, and synchronously: the engine reads on from other splits while one waits, so files that
 * were unzipped by Node's own streams would lose their order.
 */
import { createRequire } from 'node:module';
import { constants } from 'node:zlib';
import type { Gunzip as Inflater } from 'minizlib';
import { MillraceError } from '../../base/errors.js';

/** A piece of this size unzips to at most 4 MiB. */
export const ZIPPED_PIECE_BYTES = 4096;

export function isGzip(firstBytes: Buffer): boolean {
  return firstBytes[0] === 0x1f && firstBytes[1] === 0x8b;
}

/** It takes any number of members in a row, and checks the checksum of each. */
export class Gunzip {
  private readonly inflater: Inflater;
  private unzipped: Buffer[] = [];
  private fault: Error | undefined;

  constructor(private readonly file: string) {
    // Every thread loads this module, and at most one unzips.
    const { Gunzip: Inflater } = createRequire(import.meta.url)('minizlib') as typeof import('minizlib');
    this.inflater = new Inflater({});
    this.inflater.on('data', (bytes) => void this.unzipped.push(bytes));
    this.inflater.on('error', (error) => {
      this.fault ??= error as Error;
    });
  }

  /** What has become known of the content. `piece` has at most `ZIPPED_PIECE_BYTES`. */
  push(piece: Buffer): Buffer[] {
    this.inflater.write(piece);
    // After a member, zlib takes a zero for padding, and drops whatever follows it.
    const takenBytes = this.inflater.handle?.bytesWritten ?? piece.length;
    if (piece.subarray(takenBytes).some((byte) => byte !== 0)) this.fault ??= new Error('data after its end');
    return this.take();
  }

  /** Throws if the input ends within a member. Another member may still follow. */
  end(): Buffer[] {
    this.inflater.flush(constants.Z_FINISH);
    return this.take();
  }

  private take(): Buffer[] {
    const { fault, unzipped } = this;
    if (fault === undefined) {
      this.unzipped = [];
      return unzipped;
    }
    const how = 'code' in fault && fault.code === 'Z_BUF_ERROR' ? 'is cut short' : `is damaged (${fault.message})`;
    throw new MillraceError(`The gzip data of ${this.file} ${how}. Get a whole copy of it.`, {}, { cause: fault });
  }
}

/** The chunks of a pipe, unzipped if they are gzip. */
export async function* unzipped(chunks: AsyncIterable<Buffer>, file: string): AsyncGenerator<Buffer> {
  let gunzip: Gunzip | undefined;
  let first: Buffer | undefined = Buffer.alloc(0);
  for await (let chunk of chunks) {
    if (first !== undefined) {
      chunk = first = Buffer.concat([first, chunk]);
      if (first.length < 2) continue;
      if (isGzip(first)) gunzip = new Gunzip(file);
      first = undefined;
    }
    if (gunzip === undefined) yield chunk;
    for (let at = 0; gunzip && at < chunk.length; at += ZIPPED_PIECE_BYTES) {
      yield Buffer.concat(gunzip.push(chunk.subarray(at, at + ZIPPED_PIECE_BYTES)));
    }
  }
  yield* gunzip?.end() ?? (first ? [first] : []);
}
