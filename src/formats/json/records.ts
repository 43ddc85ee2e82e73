/** Turns a block of JSON into records and rejects. */
import { isUtf8 } from 'node:buffer';
import { placed } from '../../base/errors.js';
import type { Decoded, Undecodable } from '../../contracts/connector.js';
import { type Block, utf8Of } from '../text/blocks.js';
import { type Encoding, notValid } from '../text/encoding.js';
import { holeEnd } from '../text/holes.js';
import { countLineEnds, nextLineEnd } from '../text/lines.js';
import { RecordLines } from '../text/record-lines.js';
import { type JsonLayout, JsonValues } from './documents.js';
import { JsonScanner } from './scanner.js';
import type { JsonShapes } from './shapes.js';
import { BadJson, checkJsonSize, type LongNumbers, parseJson } from './text.js';

/** What a thread needs to parse any block of one source. */
export interface JsonParsing<T> {
  readonly encoding: Encoding;
  readonly longNumbers: LongNumbers;
  readonly shapes: JsonShapes;
  /** Makes a record of a value. It throws `BadJson` for a reject. */
  readonly convert: ((json: unknown) => T) | undefined;
}

const UNCLOSED_ARRAY =
  'The input ends inside an array, so it may have been cut short. Read a whole copy, or add the ].';
const INTERRUPTED_ARRAY = 'An array starts here, and the one before it has no ]. Mend that, or read flow.rejects.';
const LOOSE_VALUE =
  'The value that starts here is in no object, so the one before it may be damaged. Mend it, or read flow.rejects.';

export function parseJsonBlock<T>(block: Block<JsonLayout>, parsing: JsonParsing<T>): Decoded<T> {
  const parser = new BlockParser(block, parsing);
  if (block.layout === 'lines') parser.readLines();
  else parser.readValues();
  const { records, rejects, lines } = parser;
  return { records, rejects, locate: lines.locate };
}

class BlockParser<T> {
  readonly records: T[] = [];
  readonly lines: RecordLines;
  readonly rejects: Undecodable[] = [];
  private readonly bytes: Buffer;
  private readonly text: string;
  private readonly scanner: JsonScanner;
  private readonly isValid: boolean;
  /** The line of the block, from 0, on which the present value starts. */
  private lineIndex = 0;

  constructor(
    private readonly block: Block<JsonLayout>,
    private readonly parsing: JsonParsing<T>,
  ) {
    this.lines = new RecordLines(block.file);
    this.bytes = utf8Of(block, parsing.encoding);
    this.text = this.bytes.toString('latin1');
    this.scanner = new JsonScanner(this.bytes, this.text, parsing.longNumbers);
    this.isValid = isUtf8(this.bytes);
  }

  readLines(): void {
    const { scanner, bytes, text, isValid } = this;
    const { shapes } = this.parsing;
    for (; scanner.at < bytes.length; this.lineIndex++) {
      let start = scanner.at;
      let value: unknown = isValid ? shapes.read(scanner) : undefined;
      if (value === undefined) {
        start = holeEnd(text, start);
        scanner.at = nextLineEnd(text, start);
        value = this.parse(start, scanner.at);
      }
      if (value !== undefined) this.add(value, start, scanner.at);
      scanner.skipLineEnd();
    }
  }

  readValues(): void {
    const { scanner, text, isValid } = this;
    const { shapes } = this.parsing;
    const values = new JsonValues(text, this.block.layout);
    let counted = 0;
    let isCutShort = false;
    const countLinesTo = (offset: number): void => {
      this.lineIndex += countLineEnds(text.slice(counted, offset));
      counted = offset;
    };
    while (values.next()) {
      const { start } = values;
      const end = values.end === -1 ? text.length : values.end;
      countLinesTo(start);
      if (start === end) {
        this.reject(start, end, INTERRUPTED_ARRAY);
        continue;
      }
      scanner.at = start;
      scanner.end = end;
      const value = (isValid ? shapes.read(scanner) : undefined) ?? this.parse(start, end);
      if (value !== undefined) {
        const isLoose = this.block.layout === 'values' && text[end - 1] !== '}' && text[end - 1] !== ']';
        if (isLoose) this.reject(start, end, LOOSE_VALUE);
        else this.add(value, start, end);
      }
      isCutShort = value === undefined && values.end === -1;
    }
    if (!this.block.isLast || !values.isInArray || isCutShort) return;
    countLinesTo(text.trimEnd().length);
    this.reject(text.length, text.length, UNCLOSED_ARRAY);
  }

  /** Undefined for a blank line or a reject. */
  private parse(start: number, end: number): unknown {
    const { encoding, longNumbers, shapes } = this.parsing;
    if (!this.isValid && !isUtf8(this.bytes.subarray(start, end))) {
      return this.reject(start, end, `The line ${notValid(encoding)}`);
    }
    const json = this.bytes.toString('utf8', start, end);
    if (json.trim() === '') return undefined;
    let value: unknown;
    try {
      checkJsonSize(json);
      // Files that were joined keep their byte order marks.
      value = parseJson(json[0] === '\ufeff' ? json.slice(1) : json, longNumbers);
    } catch (error) {
      if (error instanceof BadJson) return this.reject(start, end, error.message);
      const [what, fix] =
        this.block.layout === 'lines'
          ? ['line', 'The input starts as JSON Lines, so each line must hold one whole JSON value.']
          : ['value that starts here', 'Mend it, or read flow.rejects.'];
      return this.reject(start, end, `The ${what} is not JSON (${(error as Error).message}). ${fix}`);
    }
    if (this.isValid) shapes.learn(json);
    return value;
  }

  private add(value: unknown, start: number, end: number): void {
    const { convert } = this.parsing;
    try {
      const index = this.records.length;
      this.records[index] = convert ? convert(value) : (value as T);
      this.lines.add(index, this.block.line + this.lineIndex);
    } catch (error) {
      if (!(error instanceof BadJson)) throw placed(error, { position: this.position });
      this.reject(start, end, error.message);
    }
  }

  private reject(start: number, end: number, message: string): undefined {
    this.rejects.push({ message, record: this.bytes.toString('utf8', start, end), position: this.position });
  }

  private get position(): string {
    return `${this.block.file}:${this.block.line + this.lineIndex}`;
  }
}
