import { isAscii } from 'node:buffer';
import { EXACT_DIGITS, POWERS_OF_TEN } from '../cells/exact-digits.js';
import { TextCursor } from '../text/cursor.js';
import { MAX_JSON_DEPTH } from '../text/limits.js';
import { CR, LF } from '../text/lines.js';
import { holdsInfinity, type LongNumbers, parseJson } from './text.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
/** Turns a square bracket into the curly one, and `E` into `e`. */
const FOLD = 0x20;
const LETTER_E = 0x65;

/** A shape and a value in it that keep to these are within the limits of a line. */
export const MAX_PART_DEPTH: number = MAX_JSON_DEPTH / 2;
const MAX_PART_BYTES = 8 * 1024;

/**
 * Reads JSON values from a block of valid UTF-8. It takes plain strings and numbers itself, and hands every other
 * value's text to `JSON.parse`. It never reads past a line end.
 */
export class JsonScanner extends TextCursor {
  /** Where the present record ends, unless that is the end of its line. */
  end = -1;

  constructor(
    bytes: Buffer,
    latin1: string,
    private readonly longNumbers: LongNumbers,
  ) {
    super(bytes, latin1);
  }

  /** The value at `at`, which moves past it; or undefined if there is no valid one, or it is large or refused. */
  value(): unknown {
    const first = this.bytes[this.at];
    if (first === QUOTE) return this.string();
    return first === MINUS || isDigit(first) ? this.number() : (this.truth() ?? this.other());
  }

  isAtEnd(): boolean {
    const { bytes, at, end } = this;
    return end === -1 ? at === bytes.length || bytes[at] === LF || bytes[at] === CR : at === end;
  }

  skipLineEnd(): void {
    const { bytes, at } = this;
    this.at += bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1;
  }

  private string(): unknown {
    const { bytes } = this;
    const start = this.at + 1;
    let seen = 0;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (byte === QUOTE) {
        this.at = at + 1;
        return seen >= 0x80 ? bytes.toString('utf8', start, at) : this.ascii(start, at);
      }
      if (byte < 0x20 || byte === BACKSLASH) break;
      seen |= byte;
    }
    return this.other();
  }

  private number(): unknown {
    const { bytes, at: sign } = this;
    const isNegative = bytes[sign] === MINUS;
    const start = isNegative ? ++this.at : sign;
    let digits = this.digits(0);
    const wholeDigits = this.at - start;
    let isValid = wholeDigits === 1 || (wholeDigits > 1 && bytes[start] !== ZERO);
    let decimals = 0;
    if (bytes[this.at] === POINT) {
      const fraction = ++this.at;
      digits = this.digits(digits);
      decimals = this.at - fraction;
      isValid &&= decimals > 0;
    }
    const end = this.at;
    isValid &&= (bytes[end]! | FOLD) !== LETTER_E;
    if (!isValid || wholeDigits + decimals > EXACT_DIGITS) {
      this.at = sign;
      return isValid ? this.longNumber(end) : this.other();
    }
    const size = decimals === 0 ? digits : digits / POWERS_OF_TEN[decimals]!;
    return isNegative ? -size : size;
  }

  private longNumber(end: number): unknown {
    const numeral = this.latin1.substring(this.at, end);
    this.at = end;
    const value = this.longNumbers.read(numeral);
    return holdsInfinity(value) ? undefined : value;
  }

  private other(): unknown {
    const start = this.at;
    this.at = this.endOfValue();
    const short = this.at - start <= 'false'.length ? this.latin1.substring(start, this.at) : undefined;
    if (short === 'null') return null;
    if (short === 'true' || short === 'false') return short === 'true';
    const slice = this.bytes.subarray(start, this.at);
    try {
      return parseJson(slice.toString(isAscii(slice) ? 'latin1' : 'utf8'), this.longNumbers);
    } catch {
      return undefined;
    }
  }

  /** Where the value ends if it is valid: at the first comma, space or closing bracket outside it. */
  private endOfValue(): number {
    const { bytes } = this;
    let depth = 0;
    let isInString = false;
    let isEscaped = false;
    let at = this.at;
    const limit = Math.min(bytes.length, at + MAX_PART_BYTES);
    for (; at < limit; at++) {
      const byte = bytes[at]!;
      if (byte === LF || byte === CR) break;
      if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) isInString = !isInString;
      else if (isInString) isEscaped = byte === BACKSLASH;
      else if ((byte | FOLD) === OPEN_BRACE) {
        if (++depth > MAX_PART_DEPTH) break;
      } else if ((byte | FOLD) === CLOSE_BRACE ? depth-- === 0 : depth === 0 && (byte === COMMA || byte <= 0x20)) break;
    }
    return at;
  }
}

function isDigit(byte: number | undefined): boolean {
  return byte !== undefined && byte >= ZERO && byte <= ZERO + 9;
}
