import { isUtf8 } from 'node:buffer';
import { checkChoice, checkFunction, checkOptions } from '../../base/check.js';
import { MillraceError, placed } from '../../base/errors.js';
import type { BlockSource, Decoded, Undecodable } from '../../contracts/connector.js';
import { JsonScanner } from '../../formats/json/scanner.js';
import { JsonShapes } from '../../formats/json/shapes.js';
import { BadJson, checkJsonSize, type LongNumbers, largeIntegersAs, parseJson } from '../../formats/json/text.js';
import { type Block, type Format, locator, utf8Of } from '../../formats/text/blocks.js';
import { type Encoding, encodingNamed, notValid } from '../../formats/text/encoding.js';
import { firstLineEnd, lastLineEnd, nextLineEnd } from '../../formats/text/lines.js';
import { type FileOptions, sourceFor } from './file-source.js';

/** How `jsonl()` reads its files. Without `parse`, nothing checks that a line's value is a `T`. */
export interface JsonlOptions<T> extends FileOptions {
  /** Checks or converts each line's value, as a schema's `parse` does. A throw makes the line a reject. */
  parse?(json: unknown): T;
  /**
   * What an integer beyond ±(2^53 − 1) becomes; `'number'` rounds it. Without this, its line is a reject. Smaller
   * integers are always numbers.
   */
  largeIntegers?: 'bigint' | 'string' | 'number';
}

const WHOLE_ARRAY =
  "The input is one JSON array of objects, and not JSON Lines. Turn it into one value a line, as jq -c '.[]' does. " +
  'To take the array as one record, set the option parse: (json) => json.';

/** What a thread needs to parse any block of one source. */
interface Parsing<T> {
  readonly options: JsonlOptions<T>;
  readonly encoding: Encoding;
  readonly longNumbers: LongNumbers;
  readonly shapes: JsonShapes;
}

/** Reads one JSON value from each line of the files that `glob` matches, or of standard input if it is `'-'`. */
export function jsonl<T>(glob: string, options: JsonlOptions<T> = {}): BlockSource<T> {
  return sourceFor(glob, jsonlFormat(options), options);
}

/** `longNumbers` takes the place of the option `largeIntegers`. */
export function jsonlFormat<T>(
  options: JsonlOptions<T>,
  longNumbers: LongNumbers = largeIntegersAs(options?.largeIntegers),
): Format<T, null> {
  checkOptions('jsonl()', options, ['parse', 'largeIntegers', 'encoding', 'follow', 'sameContent']);
  if (options.parse !== undefined) checkFunction('The parse option of jsonl()', options.parse);
  checkChoice('The largeIntegers option of jsonl()', options.largeIntegers, ['bigint', 'string', 'number']);
  const encoding = encodingNamed(options.encoding);
  const parsing = { options, encoding, longNumbers, shapes: new JsonShapes() };
  return {
    encoding,
    header: () => ({ layout: null, sizeBytes: 0 }),
    cut: (text) => lastLineEnd(text, text.length),
    cutOne: (text) => firstLineEnd(text, 0),
    endlessHint: 'JSON Lines has one value on each line.',
    parse: (block) => parseBlock(block, parsing),
  };
}

function parseBlock<T>(block: Block<null>, { options, encoding, longNumbers, shapes }: Parsing<T>): Decoded<T> {
  const { file, line } = block;
  const bytes = utf8Of(block, encoding);
  const text = bytes.toString('latin1');
  const scanner = new JsonScanner(bytes, text, longNumbers);
  const isValid = isUtf8(bytes);
  const records: T[] = [];
  const lineIndexes: number[] = [];
  const rejects: Undecodable[] = [];
  const lineAt = (start: number): string => bytes.toString('utf8', start, nextLineEnd(text, start));
  const reject = (index: number, start: number, message: string): undefined =>
    void rejects.push({ message, record: lineAt(start), position: `${file}:${line + index}` });

  /** Undefined for a blank line or a reject. */
  const parseLine = (index: number, start: number): unknown => {
    scanner.at = nextLineEnd(text, start);
    const end = scanner.at;
    scanner.lineEnd();
    if (!isValid && !isUtf8(bytes.subarray(start, end))) {
      return reject(index, start, `The line ${notValid(encoding)}`);
    }
    const json = bytes.toString('utf8', start, end);
    if (json.trim() === '') return undefined;
    let value: unknown;
    try {
      checkJsonSize(json);
      // Files that were joined keep their byte order marks.
      value = parseJson(json[0] === '\ufeff' ? json.slice(1) : json, longNumbers);
    } catch (error) {
      if (error instanceof BadJson) return reject(index, start, error.message);
      return reject(index, start, `The line is not JSON (${(error as Error).message}). ${fixFor(json)}`);
    }
    if (isValid) shapes.learn(json);
    return value;
  };

  for (let index = 0; scanner.at < bytes.length; index++) {
    const start = scanner.at;
    let value = (isValid ? shapes.read(scanner) : undefined) ?? parseLine(index, start);
    if (value === undefined) continue;
    if (options.parse) {
      try {
        value = options.parse(value) as typeof value;
      } catch (error) {
        reject(index, start, `The parse option refused the line: ${placed(error, {}).problem}`);
        continue;
      }
      if (value instanceof Promise) throw notSynchronous(value, `${file}:${line + index}`);
    }
    records.push(value as T);
    lineIndexes.push(index);
  }
  const isOnlyValue = line === 1 && block.isLast && records.length === 1 && rejects.length === 0;
  if (isOnlyValue && !options.parse && isArrayOfObjects(records[0])) {
    records.pop();
    reject(lineIndexes.pop()!, text.search(/\S/), WHOLE_ARRAY);
  }
  return { records, rejects, locate: locator(file, line, lineIndexes) };
}

function isArrayOfObjects(value: unknown): boolean {
  if (!Array.isArray(value) || !value.every((element) => element?.constructor === Object)) return false;
  return value.some((element) => Object.keys(element).length > 0);
}

function fixFor(line: string): string {
  return /^\s*(\[|\{\s*$)/.test(line)
    ? "If the file is one JSON array, or is indented, turn it into one value a line, as jq -c '.[]' or jq -c . does."
    : 'Each line must hold one whole JSON value.';
}

function notSynchronous(promise: Promise<unknown>, position: string): MillraceError {
  // Its failure would otherwise end the thread before this error is seen.
  promise.catch(() => {});
  return new MillraceError('The parse option of jsonl() returned a promise. It must be synchronous: remove `async`.', {
    position,
  });
}
