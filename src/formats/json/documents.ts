/**
 * JSON that is not one value a line: arrays of records, indented values, and values with nothing between them.
 * A block ends after a value at the top level, or else before a comma between the elements of an array. So a block is
 * inside an array just if it starts with a comma, and it can be read without the blocks before it.
 */
import { MAX_HEADER_BYTES } from '../text/limits.js';
import { nextLineEnd } from '../text/lines.js';

const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** `'elements'` is `'values'`, but with each array at the top level taken apart. */
export type JsonLayout = 'lines' | 'values' | 'elements';

export interface LayoutSearch {
  /** The option `spread`. */
  readonly spread: boolean | undefined;
  readonly isEnd: boolean;
  /** Whether a whole first line is a record even if no other follows it, as in an input that never ends. */
  readonly expectsLines: boolean;
}

/** Judges an input by its first two lines. Undefined asks for more text. */
export function jsonLayoutOf(text: string, { spread, isEnd, expectsLines }: LayoutSearch): JsonLayout | undefined {
  const isFull = text.length > MAX_HEADER_BYTES;
  const hasMore = !isEnd && !isFull;
  const start = text.search(/[^ \t\r\n\0]/);
  if (start === -1) return hasMore ? undefined : 'lines';
  const isArray = text[start] === '[';
  if (!isArray && text[start] !== '{') return 'lines';
  const documents = (spread ?? isArray) ? 'elements' : 'values';
  if (spread && isArray) return documents;

  const lineEnd = nextLineEnd(text, start);
  const line = text.slice(start, lineEnd).trimEnd();
  const end = valueEnd(line, 0);
  if (end !== -1 && /^\s*\{\s*"/.test(line.slice(end)) && isJson(line.slice(0, end)))
    return spread ? documents : 'values';
  const holdsObjects = /^\[\s*(?:\{|\]$)/.test(line);
  if (lineEnd === text.length && !isEnd) return hasMore ? undefined : holdsObjects ? documents : 'lines';
  if (end !== -1 && (!holdsObjects || (expectsLines && lineEnd < text.length))) return spread ? documents : 'lines';

  const next = /[^\r\n]*[^ \t\r\n]/g;
  next.lastIndex = lineEnd;
  const second = next.exec(text)?.[0];
  if (second === undefined) return hasMore ? undefined : holdsObjects ? documents : 'lines';
  return end === -1 && goesOn(line, second) ? documents : 'lines';
}

/** A first line that is only cut short is followed by another record, and not by more of itself. */
function goesOn(line: string, second: string): boolean {
  if (line.startsWith('{') && /^[{[]/.test(second)) return false;
  if (/[{[,:]$/.test(line)) return /^\s*[-\d"tfn{}[\]]/.test(second);
  return /^\s*[,}\]]/.test(second);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Steps through the values of a text that starts where a block may start. It checks nothing but brackets and quotes. */
export class JsonValues {
  /** Where the last value that was found starts and ends. */
  start = 0;
  end = 0;
  /** The last place so far where a block may end, or 0. */
  cut = 0;
  isInArray: boolean;
  private at: number;
  /** Whether an element has come since the last comma. */
  private needsComma = false;

  constructor(
    private readonly text: string,
    private readonly layout: JsonLayout,
  ) {
    this.at = 0;
    this.isInArray = layout === 'elements' && text.charCodeAt(0) === COMMA;
  }

  /**
   * False at the end of the text. A value that has no end there is found last, with an `end` of -1. An empty value
   * stands for the missing end of an array that another follows.
   */
  next(): boolean {
    const { text } = this;
    for (let { at } = this; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === COMMA) {
        if (this.isInArray) this.cut = at;
        this.needsComma = false;
      } else if (isSpace(code)) {
        if (!this.isInArray && this.cut === at && at > 0 && (code !== CR || at + 1 < text.length)) this.cut++;
      } else if (code === OPEN_ARRAY && !this.isInArray && this.layout === 'elements') {
        this.isInArray = true;
        this.needsComma = false;
      } else if (code === OPEN_ARRAY && this.isInArray && this.needsComma && text.charCodeAt(at - 1) === LF) {
        this.start = this.end = this.at = at;
        this.isInArray = false;
        return true;
      } else if (code === CLOSE_ARRAY && this.isInArray) {
        this.isInArray = false;
        this.cut = at + 1;
      } else {
        this.start = at;
        this.needsComma = true;
        this.end = valueEnd(text, at);
        this.at = this.end === -1 ? text.length : this.end;
        if (this.end !== -1 && !this.isInArray) this.cut = this.end;
        return true;
      }
    }
    this.at = text.length;
    return false;
  }
}

/** The last place where a block may end, or 0. */
export function lastValueEnd(text: string, layout: JsonLayout): number {
  const values = new JsonValues(text, layout);
  while (values.next());
  return values.cut;
}

/** The first place where a block may end, or 0. */
export function firstValueEnd(text: string, layout: JsonLayout): number {
  const values = new JsonValues(text, layout);
  while (values.next() && values.cut === 0);
  return values.cut;
}

function isSpace(code: number): boolean {
  return code === SPACE || code === LF || code === CR || code === TAB || code === 0;
}

/**
 * The offset after the value at `start`, or -1 if the text ends first. A broken value ends where it plainly cannot go
 * on, so that it does not swallow those after it: a string at its line's end, and an object before a line that opens
 * another where none may stand. A field that has lost its object keeps its value, which is no record.
 */
function valueEnd(text: string, start: number): number {
  let depth = 0;
  let last = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code <= SPACE || code === COMMA) {
      if (depth === 0 && at > start && !(code === SPACE && isWithinField(text, at, last))) return at;
      if (code === COMMA) last = code;
      continue;
    }
    if (code === QUOTE) {
      at = stringEnd(text, at);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      const isMisplaced =
        last === COMMA ? depth === 1 && text.charCodeAt(start) === OPEN_OBJECT : last !== COLON && last !== OPEN_ARRAY;
      if (at > start && (depth === 0 ? last !== COLON : isMisplaced && text.charCodeAt(at - 1) === LF)) return at;
      depth++;
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (--depth <= 0) return depth === 0 || at === start ? at + 1 : at;
    }
    last = code;
  }
  return -1;
}

/** Whether the space at `at` is beside a colon, or may be. `last` is the character before it that is no space. */
function isWithinField(text: string, at: number, last: number): boolean {
  return last === COLON || (last === QUOTE && (at + 1 === text.length || text.charCodeAt(at + 1) === COLON));
}

/** The offset of a string's last character. */
function stringEnd(text: string, open: number): number {
  for (let at = open + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === BACKSLASH) at++;
    else if (code === LF) return at - 1;
  }
  return text.length;
}
