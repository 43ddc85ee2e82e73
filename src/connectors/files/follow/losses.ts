/** What a split says when it cannot give each line once. */
import type { Undecodable } from '../../../contracts/connector.js';
import type { Reading } from '../stored/follow-position.js';

/** A block without records. Its rejects tell of lines that are lost or repeated. */
export interface Notice {
  readonly rejects: readonly Undecodable[];
}

const PUT_BACK = 'Put the old content back, plain or gzip, beside the file, or read flow.rejects to go on without it.';

function reject(path: string, line: number, message: string): Undecodable {
  return { message, record: path, position: `${path}:${line}` };
}

export function lost(path: string, { unreadBytes, line }: Reading, how: string): Undecodable {
  const what = unreadBytes > 0 ? `At least ${unreadBytes} unread bytes are` : 'Anything added since the last read is';
  return reject(path, line, `${path} ${how}, and its folder has no full copy of it. ${what} lost. ${PUT_BACK}`);
}

export function compressed(path: string): Undecodable {
  const problem = `${path} was compressed, and not with gzip, before it was read to its end, so lines may be lost.`;
  return reject(path, 1, `${problem} Unpack it, or read flow.rejects to go on without it.`);
}

export function edited(path: string, { line }: Reading): Undecodable {
  const problem = `${path} was changed before line ${line}, in the part that the job has read.`;
  return reject(path, line, `${problem} Put the old content back, or read flow.rejects to go on from that line.`);
}

export function replacedByEdit(path: string, { line }: Reading): Undecodable {
  const problem = `${path} was replaced by a file with many of the same lines, and with changes before line ${line}.`;
  return reject(path, line, `${problem} Put the old content back, or read flow.rejects to read the new file whole.`);
}

export function grewInLine(path: string, line: number): Undecodable {
  const problem = `${path} has grown in the middle of line ${line}, which the job had read as its last.`;
  return reject(path, line, `${problem} Read flow.rejects to go on, with the rest of that line as a line of its own.`);
}

export function readTwice(path: string, { line }: Reading, copy: string): Undecodable {
  const problem = `${path} was truncated after it was copied to ${copy}, which was read as a file of its own.`;
  const fix = 'Give copies a name that the pattern does not match, and read flow.rejects to go on.';
  return reject(path, line, `${problem} So its lines before line ${line} were read twice. ${fix}`);
}
