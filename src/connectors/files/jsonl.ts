import { isAscii, isUtf8 } from 'node:buffer';
import type { BlockSource, Decoded, Undecodable } from '../../core/connector.js';
import { MillraceError, placed, show } from '../../core/errors.js';
import { type Block, bufferOf, type Format, locator } from './blocks.js';
import { checkOptionNames, fileSource } from './file-source.js';
import { lastLineEnd, splitLines } from './lines.js';

export interface JsonlOptions<T> {
  /** Checks or converts each line's value, as a schema's `parse` does. A throw makes the line a reject. */
  parse?(json: unknown): T;
}

/** Reads one JSON value from each line of the files that `glob` matches, or of standard input if it is `'-'`. */
export function jsonl<T>(glob: string, options: JsonlOptions<T> = {}): BlockSource<T> {
  return fileSource(glob, jsonlFormat(options));
}

export function jsonlFormat<T>(options: JsonlOptions<T>): Format<T, null> {
  checkOptionNames('jsonl', options, ['parse']);
  if (options.parse !== undefined && typeof options.parse !== 'function') {
    throw new MillraceError(`The parse option of jsonl() must be a function, but is ${show(options.parse)}.`);
  }
  return {
    header: () => ({ layout: null, sizeBytes: 0 }),
    cut: (text) => lastLineEnd(text, text.length),
    endlessHint: 'JSON Lines has one value on each line.',
    parse: (block) => parseBlock(block, options),
  };
}

function parseBlock<T>(block: Block<null>, options: JsonlOptions<T>): Decoded<T> {
  const { file, line } = block;
  const bytes = bufferOf(block);
  const text = bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8');
  const rawLines = isUtf8(bytes) ? undefined : splitLines(bytes.toString('latin1'));
  const lines = splitLines(text);
  if (lines.at(-1) === '') lines.pop();
  const values = rawLines || hasObjectsSideBySide(text) ? undefined : parseAtOnce(lines);
  if (values && !options.parse) return { records: values as T[], locate: locator(file, line) };

  const records: T[] = [];
  const lineIndexes: number[] = [];
  const rejects: Undecodable[] = [];
  const reject = (index: number, message: string): void => {
    // The line is a slice that would keep the whole block alive.
    rejects.push({ message, record: Buffer.from(lines[index]!).toString(), position: `${file}:${line + index}` });
  };
  for (let index = 0; index < lines.length; index++) {
    if (rawLines && !isUtf8(Buffer.from(rawLines[index]!, 'latin1'))) {
      reject(index, 'The line is not valid UTF-8. Save the file as UTF-8.');
      continue;
    }
    let value = values?.[index];
    if (value === undefined) {
      if (lines[index]!.trim() === '') continue;
      try {
        value = JSON.parse(lines[index]!);
      } catch (error) {
        reject(index, `The line is not JSON (${(error as Error).message}). ${fixFor(lines[index]!)}`);
        continue;
      }
    }
    try {
      if (options.parse) value = options.parse(value);
    } catch (error) {
      reject(index, `The parse option refused the line: ${placed(error, {}).problem}`);
      continue;
    }
    if (value instanceof Promise) throw notSynchronous(value, `${file}:${line + index}`);
    records.push(value as T);
    lineIndexes.push(index);
  }
  return { records, rejects, locate: locator(file, line, lineIndexes) };
}

const NEXT_OBJECT = /[ \t]*,[ \t]*\{/y;

/** Whether any line holds `},{`. Jumping from brace to brace is several times faster than one pattern over it all. */
function hasObjectsSideBySide(text: string): boolean {
  for (let at = text.indexOf('}'); at !== -1; at = text.indexOf('}', at + 1)) {
    if (text[at + 1] === '\n') continue;
    NEXT_OBJECT.lastIndex = at + 1;
    if (NEXT_OBJECT.test(text)) return true;
  }
  return false;
}

/**
 * Parses all lines as one array, which is faster as V8 then predicts each object's shape from the one before.
 * Given lines without `},{`, it is undefined unless that provably equals parsing each line:
 *
 * - The line ends stay, and no JSON string may hold one, so no string spans two lines.
 * - Every element is an object, so each comma of the array stands between `}` and `{`. No line has such a comma of
 *   its own, so they are all among those added here, between lines.
 * - There are as many elements as lines, so every added comma is one of the array's: each line is one element.
 */
function parseAtOnce(lines: readonly string[]): unknown[] | undefined {
  if (!lines[0]?.startsWith('{')) return undefined;
  let values: unknown[];
  try {
    values = JSON.parse(`[${lines.join(',\n')}]`);
  } catch {
    return undefined;
  }
  return values.length === lines.length && values.every(isObject) ? values : undefined;
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function fixFor(line: string): string {
  return /^\s*(\[|\{\s*$)/.test(line)
    ? "If the file is one JSON array, or is indented, turn it into one value a line, as jq -c '.[]' or jq -c . does."
    : 'Each line must hold one whole JSON value.';
}

function notSynchronous(promise: Promise<unknown>, position: string): MillraceError {
  // Its failure would otherwise end the thread before this error is seen.
  promise.catch(() => {});
  return new MillraceError('The parse option of jsonl() returned a promise. Do slow work in mapAsync.', { position });
}
