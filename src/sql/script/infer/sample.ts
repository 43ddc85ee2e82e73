/** Takes the start of an input, from which its columns are inferred. */
import { fstatSync } from 'node:fs';
import { Readable } from 'node:stream';
import { MillraceError } from '../../../base/errors.js';
import { FileContent } from '../../../connectors/files/file-content.js';
import { STANDARD_INPUT, statOf } from '../../../connectors/files/list-files.js';
import { openStream } from '../../../connectors/files/read-pipe.js';
import { checkSignature, encodingNamed } from '../../../formats/text/encoding.js';
import { unzipped } from '../../../formats/text/gunzip.js';
import { lastLineEnd } from '../../../formats/text/lines.js';

const SAMPLE_BYTES = 2 ** 20;
/** A slow pipe is sampled for this long after its second line. */
const PATIENCE_MS = 500;

export interface Sample {
  readonly file: string;
  readonly bytes: Buffer;
  readonly isWhole: boolean;
  /** What was taken from a pipe, which cannot be read again. */
  readonly head?: Uint8Array;
}

export async function sampleOf(path: string): Promise<Sample> {
  const take = (file: string, content: FileContent): Sample => {
    const bytes = content.unzippedSync(0, SAMPLE_BYTES);
    return { file, bytes, isWhole: bytes.length < SAMPLE_BYTES };
  };
  if (path === STANDARD_INPUT) return fstatSync(0).isFile() ? take('stdin', new FileContent(0)) : sampleOfPipe();
  if (statOf(path)?.isFile())
    return FileContent.of(path, new AbortController().signal, (content) => take(path, content));
  throw new MillraceError(`${path} is no plain file. Pipe it to standard input, and write FROM '-'.`);
}

async function sampleOfPipe(): Promise<Sample> {
  const stream = openStream(STANDARD_INPUT);
  const chunks: Buffer[] = [];
  let [sizeBytes, lineCount] = [0, 0];
  let timer: NodeJS.Timeout | undefined;
  const isEnd = await new Promise<boolean>((resolve, reject) => {
    // The stream ends within its own callback, so that it reads nothing which is not among the chunks.
    const end = (hasEnded: boolean): void => {
      stream.destroy();
      clearTimeout(timer);
      resolve(hasEnded);
    };
    stream.on('error', reject).on('end', () => end(true));
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      sizeBytes += chunk.length;
      lineCount += chunk.toString('latin1').split('\n', 3).length - 1;
      if (sizeBytes >= SAMPLE_BYTES) end(false);
      else if (lineCount > (chunks[0]![0] === 0x7b ? 0 : 1)) timer ??= setTimeout(end, PATIENCE_MS, false);
    });
  });
  const head = Buffer.concat(chunks);
  let bytes = Buffer.alloc(0);
  try {
    for await (const piece of unzipped(Readable.from(chunks), 'stdin')) {
      bytes = Buffer.concat([bytes, piece]);
      if (bytes.length >= SAMPLE_BYTES) break;
    }
  } catch (error) {
    // The sample may well end within a gzip member. Damage is reported where the rows are read.
    if (!(error instanceof MillraceError)) throw error;
  }
  return { file: 'stdin', bytes, isWhole: isEnd && bytes.length < SAMPLE_BYTES, head: new Uint8Array(head) };
}

/** The encoding that a byte order mark names, unless that is UTF-8. */
export function markedEncodingOf({ bytes }: Sample): string | undefined {
  return { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
}

/** The sample's whole lines in UTF-8, or the start of its only line. */
export function linesOf({ file, bytes, isWhole }: Sample, encodingName: string | undefined): Buffer {
  const encoding = encodingNamed(encodingName);
  const text = encoding.toUtf8(bytes.subarray(checkSignature(bytes, encoding, file)));
  return isWhole ? text : text.subarray(0, lastLineEnd(text.toString('latin1'), text.length) || text.length);
}
