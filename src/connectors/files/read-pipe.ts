/** Reads standard input and named pipes, which can be read only once and may keep a reader waiting. */

import { close, constants, createReadStream, fstatSync, openSync, read } from 'node:fs';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { isatty, ReadStream } from 'node:tty';
import { crc32 } from 'node:zlib';
import { within } from '../../base/async/within.js';
import { MillraceError, placed } from '../../base/errors.js';
import type { BlockRead } from '../../contracts/connector.js';
import { BLOCK_BYTES, type Block, cutBlock, type Format, findStart, layoutAt } from '../../formats/text/blocks.js';
import type { Encoding } from '../../formats/text/encoding.js';
import { unzipped } from '../../formats/text/gunzip.js';
import { MAX_RECORD_BYTES } from '../../formats/text/limits.js';
import { cannotRead, STANDARD_INPUT } from './list-files.js';
import { START_AGAIN } from './resume/file-kind.js';
import { checkTextVersion, PIPE_POSITION_VERSION, type PipePosition } from './stored/file-position.js';

/** How long to wait for the rest of a long record before searching it again. */
const PATIENCE_MS = 20;
/** How long the end of the input is held back. */
const END_DELAY_MS = 200;

export interface PipeReading {
  readonly signal: AbortSignal;
  /** If an earlier run read the pipe to its end, this lets it bring nothing this time. */
  readonly mayBeEmpty: boolean;
  /** The pipe's first bytes, if this process has taken them already. */
  readonly head?: Uint8Array | undefined;
}

export async function* readPipe<Layout>(
  format: Format<unknown, Layout>,
  path: string,
  from: PipePosition | undefined,
  { signal, mayBeEmpty, head }: PipeReading,
): AsyncGenerator<BlockRead<Block<Layout>, PipePosition>> {
  checkTextVersion(from, PIPE_POSITION_VERSION);
  const file = path === STANDARD_INPUT ? 'stdin' : path;
  let stream: Readable | undefined;
  let line = 1;
  try {
    stream = addAbortSignal(signal, openStream(path));
    const input = new Unread(unzipped(endingLate(head, stream, signal), file));
    let start = findStart(format, input.bytes, false, file);
    while (start === undefined) {
      await input.grow();
      start = findStart(format, input.bytes, input.isEnd, file);
    }
    if (mayBeEmpty && input.isEnd && input.bytes.length === 0) return;
    const { layout, kept } = layoutAt(format, start, from);
    const isOfLines = kept.layout === undefined;
    await (from ? resume(input, from, { encoding: format.encoding, file, isOfLines }) : input.skipTo(start.offset));

    line = (from ?? start).line;
    while (!input.isEnd || input.bytes.length > 0) {
      const cut = cutBlock(format, { bytes: input.bytes, file, line, layout }, input.isEnd);
      if (cut === undefined) {
        await input.grow();
        continue;
      }
      line = cut.nextLine;
      // A copy, so that whoever takes the block owns all of its memory.
      const block = { ...cut.block, bytes: new Uint8Array(cut.block.bytes) };
      input.consume(block.bytes.length);
      yield {
        block,
        position: { version: PIPE_POSITION_VERSION, offset: input.offset, line, crc: input.crc, ...kept },
      };
    }
  } catch (error) {
    // Ending quietly would pass for the end of the input, which closes every window.
    signal.throwIfAborted();
    throw placed(cannotRead(file, error), { position: `${file}:${line}` });
  } finally {
    stream?.destroy();
  }
}

/**
 * A worker's `process.stdin` is empty, so this opens the descriptor itself. Pipes and terminals are polled: a
 * blocking read could not be ended, and would keep the process alive.
 */
export function openStream(path: string): Readable {
  const fd = path === STANDARD_INPUT ? 0 : openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  if (isatty(fd)) return new ReadStream(fd);
  const stats = fstatSync(fd);
  if (stats.isFIFO() || stats.isSocket()) return new Socket({ fd, readable: true, writable: false });
  // A redirected file is read from its start and left open, so that another run within one process sees the same bytes.
  const fs = { read, close: fd === 0 ? (_fd: number, done: () => void) => done() : close };
  return createReadStream('', { fd, fs, start: stats.isFile() ? 0 : undefined });
}

/**
 * Ctrl-C ends the producer too, at any byte. The job's stop must win that race, since the end of the input makes a
 * record of half a line, and closes every window.
 */
async function* endingLate(
  head: Uint8Array | undefined,
  stream: Readable,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  if (head !== undefined) yield Buffer.from(head);
  yield* stream;
  await delay(END_DELAY_MS, undefined, { signal });
}

/** Skips what an earlier run has read. */
async function resume(
  input: Unread,
  from: PipePosition,
  { encoding, file, isOfLines }: { encoding: Encoding; file: string; isOfLines: boolean },
): Promise<void> {
  const { unitBytes, unitsOf } = encoding;
  const isWithinLine = async (): Promise<boolean> => /[^\r\n\0]/.test(unitsOf(await input.peek(unitBytes)));
  await input.skipTo(from.offset - unitBytes);
  const hadNoLineEnd = isOfLines && (await isWithinLine());
  await input.skipTo(from.offset);
  if (input.offset !== from.offset || input.crc !== from.crc) {
    throw otherInput(file, from, 'does not start with the same bytes now');
  }
  if (hadNoLineEnd && (await isWithinLine())) {
    throw otherInput(file, from, `now goes on in the middle of line ${from.line}, which the job had read as its last`);
  }
}

function otherInput(file: string, from: PipePosition, how: string): MillraceError {
  return new MillraceError(
    `This job has already read ${from.offset} bytes from ${file}, and the input ${how}. ` +
      `Feed it the same input from the start, with any new rows after that, or give it new rows as a file. ${START_AGAIN}`,
  );
}

/** The bytes that have arrived and are not yet consumed. */
class Unread {
  bytes: Buffer = Buffer.alloc(0);
  isEnd = false;
  /** The count and the checksum of the bytes consumed. */
  offset = 0;
  crc = 0;
  private awaited: Promise<IteratorResult<Buffer>> | undefined;

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** Waits for more. A long record is left to double while bytes keep coming, or searching it would be quadratic. */
  async grow(): Promise<void> {
    const parts = [this.bytes];
    let sizeBytes = this.bytes.length;
    const wantedBytes = sizeBytes > BLOCK_BYTES ? Math.min(sizeBytes * 2, MAX_RECORD_BYTES) : 0;
    do {
      this.awaited ??= this.chunks.next();
      const chunk = await (parts.length === 1 ? this.awaited : within(PATIENCE_MS, this.awaited));
      if (chunk === undefined) break;
      this.awaited = undefined;
      this.isEnd = chunk.done === true;
      if (chunk.done) break;
      parts.push(chunk.value);
      sizeBytes += chunk.value.length;
    } while (sizeBytes < wantedBytes);
    this.bytes = Buffer.concat(parts);
  }

  consume(sizeBytes: number): void {
    // zlib takes an empty buffer as a request for the initial value.
    if (sizeBytes === 0) return;
    this.crc = crc32(this.bytes.subarray(0, sizeBytes), this.crc);
    this.offset += sizeBytes;
    this.bytes = this.bytes.subarray(sizeBytes);
  }

  /** Gives fewer bytes if the input ends first. */
  async peek(sizeBytes: number): Promise<Buffer> {
    while (this.bytes.length < sizeBytes && !this.isEnd) await this.grow();
    return this.bytes.subarray(0, sizeBytes);
  }

  /** Stops short if the input ends first. */
  async skipTo(offset: number): Promise<void> {
    for (;;) {
      this.consume(Math.min(this.bytes.length, offset - this.offset));
      if (this.offset === offset || this.isEnd) return;
      await this.grow();
    }
  }
}
