import { FileCutter, type FilePlace } from '../../src/connectors/files/file-cutter.js';
import { fileSource } from '../../src/connectors/files/file-source.js';
import type { Format } from '../../src/formats/text/blocks.js';
import { type Outcome, parseAll } from '../connectors/drive.js';

/** Reads bytes as the file `in`, without the cost of a disk. If `resumes`, each block is cut as after a restart. */
export function readBytes<Row, Layout>(
  format: Format<Row, Layout>,
  bytes: Buffer,
  { blockBytes = 65_536, resumes = false } = {},
): Outcome<Row> {
  const read = (start: number, end: number): Buffer => Buffer.from(bytes.subarray(start, end));
  const file = { path: 'in', sizeBytes: bytes.length, isFinal: true, read };
  const reads: { block: unknown; position: FilePlace }[] = [];
  let cutter = new FileCutter(format, blockBytes);
  for (let cut = cutter.cut(file, undefined); cut; cut = cutter.cut(file, cut.next)) {
    reads.push({ block: cut.block, position: cut.next });
    if (resumes) cutter = new FileCutter(format, blockBytes);
  }
  return parseAll(fileSource('in', format), reads);
}
