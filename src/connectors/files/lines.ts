import { isUtf8 } from 'node:buffer';
import { checkOptions } from '../../base/check.js';
import type { BlockSource, Decoded, Undecodable } from '../../contracts/connector.js';
import { type Block, type Format, locator, utf8Of } from '../../formats/text/blocks.js';
import { type Encoding, encodingNamed, notValid } from '../../formats/text/encoding.js';
import { holeEnd } from '../../formats/text/holes.js';
import { firstLineEnd, lastLineEnd, nextLineEnd } from '../../formats/text/lines.js';
import { FILE_OPTIONS, type FileOptions, sourceFor } from './file-source.js';

/** Reads each line of the files that `glob` matches, or of standard input if it is `'-'`. Empty lines are skipped. */
export function lines(glob: string, options: FileOptions = {}): BlockSource<string> {
  return sourceFor(glob, linesFormat(options), options);
}

export function linesFormat(options: FileOptions): Format<string, null> {
  checkOptions('lines()', options, FILE_OPTIONS);
  const encoding = encodingNamed(options.encoding);
  return {
    encoding,
    header: () => ({ layout: null, sizeBytes: 0 }),
    cut: (text) => lastLineEnd(text, text.length),
    cutOne: (text) => firstLineEnd(text, 0),
    endlessHint: 'Check that the file has line ends.',
    parse: (block) => parseLines(block, encoding),
  };
}

function parseLines(block: Block<null>, encoding: Encoding): Decoded<string> {
  const { file, line } = block;
  const bytes = utf8Of(block, encoding);
  const text = bytes.toString('latin1');
  const isValid = isUtf8(bytes);
  const records: string[] = [];
  const lineIndexes: number[] = [];
  const rejects: Undecodable[] = [];
  for (let at = 0, index = 0; at < text.length; index++) {
    const start = holeEnd(text, at);
    const end = nextLineEnd(text, start);
    at = end + (text.startsWith('\r\n', end) ? 2 : 1);
    if (start === end) continue;
    // Made from the bytes, since a part of `text` would keep the whole block alive.
    const record = bytes.toString('utf8', start, end);
    if (isValid || isUtf8(bytes.subarray(start, end))) {
      records.push(record);
      lineIndexes.push(index);
    } else {
      rejects.push({ message: `The line ${notValid(encoding)}`, record, position: `${file}:${line + index}` });
    }
  }
  return { records, rejects, locate: locator(file, line, lineIndexes) };
}
