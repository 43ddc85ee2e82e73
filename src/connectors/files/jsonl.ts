import { checkChoice, checkFunction, checkOptions } from '../../base/check.js';
import { MillraceError, placed } from '../../base/errors.js';
import type { BlockSource } from '../../contracts/connector.js';
import { type CsvColumns, type CsvRow, checkColumns } from '../../formats/cells/column-types.js';
import { isFieldOf, jsonRowBuilder, NUMERALS } from '../../formats/json/columns.js';
import { firstValueEnd, type JsonLayout, jsonLayoutOf, lastValueEnd } from '../../formats/json/documents.js';
import { type JsonParsing, parseJsonBlock } from '../../formats/json/records.js';
import { JsonShapes } from '../../formats/json/shapes.js';
import { BadJson, type LongNumbers, largeIntegersAs } from '../../formats/json/text.js';
import type { Format } from '../../formats/text/blocks.js';
import { encodingNamed } from '../../formats/text/encoding.js';
import { MAX_HEADER_BYTES } from '../../formats/text/limits.js';
import { firstLineEnd, lastLineEnd } from '../../formats/text/lines.js';
import { FILE_OPTIONS, type FileOptions, sourceFor } from './file-source.js';
import { optionChecker, SPELLING_OPTIONS, type SpellingOptions, textStyleOf } from './spellings.js';

/** Also as a rotation or zipped. */
const NAMED_AS_LINES = /\.(?:jsonl|ndjson)\b[^/\\]*$/i;

interface JsonOptions extends FileOptions {
  /**
   * Whether an array at the top level gives its elements as records. Without it, one does if it spans several lines, or
   * if it holds objects and is the only line of an input that is not named `.jsonl` or `.ndjson`.
   */
  spread?: boolean;
}

/** How `jsonl()` reads its files. Without `parse`, nothing checks that a line's value is a `T`. */
export interface JsonlOptions<T> extends JsonOptions {
  /** Checks or converts each line's value, as a schema's `parse` does. A throw makes the line a reject. */
  parse?(json: unknown): T;
  /**
   * What an integer beyond ±(2^53 − 1) becomes; `'number'` rounds it. Without this, its line is a reject. Smaller
   * integers are always numbers.
   */
  largeIntegers?: 'bigint' | 'string' | 'number';
}

/** How `jsonl()` reads declared columns. */
export interface JsonlColumnsOptions<Columns extends CsvColumns> extends JsonOptions, SpellingOptions {
  /** The fields to read, with the types of `csv()`. A number or a time may be text, in any spelling that that takes. */
  columns: Columns;
}

/**
 * Reads JSON from the files that `glob` matches, or from standard input if it is `'-'`: a value on each line, indented
 * values, or the elements of an array.
 */
export function jsonl<const Columns extends CsvColumns>(
  glob: string,
  options: JsonlColumnsOptions<Columns>,
): BlockSource<CsvRow<Columns>>;
export function jsonl<T>(glob: string, options?: JsonlOptions<T>): BlockSource<T>;
export function jsonl<T>(
  glob: string,
  options: JsonlOptions<T> | JsonlColumnsOptions<CsvColumns> = {},
): BlockSource<T> {
  const hasColumns = (options as Partial<JsonlColumnsOptions<CsvColumns>> | null)?.columns !== undefined;
  const format = hasColumns
    ? columnsFormat<T>(options as JsonlColumnsOptions<CsvColumns>)
    : jsonlFormat<T>(options, undefined, NAMED_AS_LINES);
  return sourceFor(glob, format, options);
}

/**
 * `longNumbers` takes the place of the option `largeIntegers`. `namedAsLines` matches the files whose only line is a
 * record even if it is an array. A reader of rows leaves it out, since an array is never a row.
 */
export function jsonlFormat<T>(
  options: JsonlOptions<T>,
  longNumbers: LongNumbers = largeIntegersAs(options?.largeIntegers),
  namedAsLines?: RegExp,
): Format<T, JsonLayout> {
  checkOptions('jsonl()', options, ['columns', 'parse', 'largeIntegers', 'spread', ...FILE_OPTIONS]);
  if (options.parse !== undefined) checkFunction('The parse option of jsonl()', options.parse);
  checkChoice('The largeIntegers option of jsonl()', options.largeIntegers, ['bigint', 'string', 'number']);
  return jsonFormatOf(
    options,
    { longNumbers, convert: options.parse && ((json) => parsedBy(options, json)) },
    namedAsLines,
  );
}

function columnsFormat<Row>(options: JsonlColumnsOptions<CsvColumns>): Format<Row, JsonLayout> {
  checkOptions('jsonl() with columns', options, ['columns', ...SPELLING_OPTIONS, 'spread', ...FILE_OPTIONS]);
  checkColumns('jsonl()', options.columns);
  const convert = jsonRowBuilder<Row>(options.columns, textStyleOf('jsonl()', options));
  return jsonFormatOf(options, { longNumbers: NUMERALS, convert, isWanted: isFieldOf(options.columns) });
}

interface JsonValuesAs<T> extends Pick<JsonParsing<T>, 'longNumbers' | 'convert'> {
  /** The fields that `convert` looks at. It may or may not be given the others. */
  readonly isWanted?: (name: string) => boolean;
}

export function jsonFormatOf<T>(
  options: JsonOptions,
  { isWanted, ...values }: JsonValuesAs<T>,
  namedAsLines?: RegExp,
): Format<T, JsonLayout> {
  const { spread, follow: isFollowed = false } = options;
  optionChecker('jsonl()', options)('spread', typeof spread === 'boolean', 'true or false');
  const encoding = encodingNamed(options.encoding);
  const parsing = { ...values, encoding, shapes: new JsonShapes(isWanted) };
  return {
    encoding,
    header(bytes, isEnd, file) {
      const expectsLines = isFollowed || namedAsLines?.test(file) === true;
      const layout = jsonLayoutOf(bytes.toString('latin1', 0, MAX_HEADER_BYTES + 1), { spread, isEnd, expectsLines });
      return layout && { layout, sizeBytes: 0 };
    },
    cut: (text, layout) => (layout === 'lines' ? lastLineEnd(text, text.length) : lastValueEnd(text, layout)),
    cutOne: (text, layout) => (layout === 'lines' ? firstLineEnd(text, 0) : firstValueEnd(text, layout)),
    cutsWithinLines: (layout) => layout !== 'lines',
    endlessHint: 'A record is a value at the top level, or an element of an array there.',
    parse: (block) => parseJsonBlock(block, parsing),
  };
}

function parsedBy<T>(options: JsonlOptions<T>, json: unknown): T {
  let value: T;
  try {
    value = options.parse!(json);
  } catch (error) {
    throw new BadJson(`The parse option refused the line: ${placed(error, {}).problem}`);
  }
  if (!(value instanceof Promise)) return value;
  // Its failure would otherwise end the thread before this error is seen.
  value.catch(() => {});
  throw new MillraceError('The parse option of jsonl() returned a promise. It must be synchronous: remove `async`.');
}
