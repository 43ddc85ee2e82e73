/** Finds the line of the user's own code behind an error. */
import { readFileSync } from 'node:fs';
import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { MillraceError } from '../base/errors.js';
import { type CodePosition, originalPosition } from '../runtime/load-job.js';

export interface SourceLine extends CodePosition {
  readonly text: string;
}

const ENGINE_FOLDER = fileURLToPath(new URL('..', import.meta.url));
/** `at name (where)` or `at where`. The path may hold spaces and brackets. */
const FRAME = /^\s+at (?:async )?(?:.*? \()??((?:file:|\/|[A-Za-z]:[\\/]).*):(\d+):(\d+)\)?$/;
const POSITION = /^(.+):(\d+):(\d+)$/;

export function sourceLineOf(error: MillraceError): SourceLine | undefined {
  const { cause = error, place } = error;
  if (!(cause instanceof Error)) return undefined;
  try {
    // Code that does not parse never ran, so it is in no stack.
    const unparsed = cause instanceof SyntaxError ? POSITION.exec(place.position ?? '') : null;
    const position = unparsed === null ? firstUserFrame(cause) : positionOf(unparsed);
    const text = position && readFileSync(position.file, 'utf8').split(/\r\n?|\n/)[position.line - 1];
    return position && text !== undefined ? { ...position, text } : undefined;
  } catch {
    return undefined; // the file has gone, and the error must still be reported
  }
}

function firstUserFrame({ stack = '', message }: Error): CodePosition | undefined {
  // The message may quote another stack.
  for (const line of stack.replace(message, '').split('\n')) {
    const match = FRAME.exec(line);
    if (match === null) continue;
    const frame = positionOf(match);
    if (frame.file.startsWith(ENGINE_FOLDER) || frame.file.split(sep).includes('node_modules')) continue;
    // Node names the ES modules that it runs untouched by their URLs.
    return match[1]!.startsWith('file:') ? frame : originalPosition(frame);
  }
  return undefined;
}

function positionOf([, where = '', line, column]: RegExpExecArray): CodePosition {
  return { file: where.startsWith('file:') ? fileURLToPath(where) : where, line: Number(line), column: Number(column) };
}
