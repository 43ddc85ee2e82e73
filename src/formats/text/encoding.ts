/**
 * A file's encoding. Its bytes are cut and counted as they are, and each block becomes UTF-8 only where it is parsed.
 * So a job that stops at a byte that is not UTF-8 can resume there with the right `encoding`.
 */

import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { MillraceError, show } from '../../base/errors.js';

export interface Encoding {
  /** As `TextDecoder` spells it. */
  readonly name: string;
  /** The size of a quote or a line end. */
  readonly unitBytes: 1 | 2;
  /** A character for each unit, which is enough to find quotes, separators and line ends. */
  unitsOf(bytes: Buffer): string;
  /** What is not valid in this encoding is not valid UTF-8 afterwards. Nor is U+FFFD, unless this is UTF-8. */
  toUtf8(bytes: Buffer): Buffer;
}

const UTF8: Encoding = {
  name: 'utf-8',
  unitBytes: 1,
  unitsOf: (bytes) => bytes.toString('latin1'),
  toUtf8: (bytes) => bytes,
};

const REPLACEMENT = Buffer.from('\ufffd');

const CHINESE_PAIR = /[\x81-\xfe][\x40-\xfe]/g;
/** The characters of two bytes, in encodings where the second may look like a backslash, a bracket or a `|`. */
const BYTE_PAIRS = new Map([
  ['shift_jis', /[\x81-\x9f\xe0-\xfc][\x40-\xfc]/g],
  ...['gbk', 'gb18030', 'big5'].map((name) => [name, CHINESE_PAIR] as const),
]);

export function encodingNamed(label: string = UTF8.name): Encoding {
  const name = nameOf(label);
  if (name === UTF8.name) return UTF8;
  const toUtf8 = (bytes: Buffer): Buffer => transcode(bytes, name);
  const pairs = BYTE_PAIRS.get(name);
  if (pairs) return { ...UTF8, name, toUtf8, unitsOf: (bytes) => UTF8.unitsOf(bytes).replace(pairs, '\x80\x80') };
  if (!name.startsWith('utf-16')) return { ...UTF8, name, toUtf8 };
  const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16();
  const unitsOf = (bytes: Buffer): string => (name === 'utf-16be' ? swapped(bytes) : bytes).toString('utf16le');
  return { name, unitBytes: 2, unitsOf, toUtf8 };
}

/** Whether `text` was decoded from invalid UTF-8. That leaves U+FFFD, so the bytes of other text need no check. */
export function isGarbled(text: string, bytes: Uint8Array, start: number = 0, end: number = bytes.length): boolean {
  return text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end));
}

/** Continues "The line …". */
export function notValid({ name }: Encoding): string {
  const fix = 'Set the option encoding to the one that the file was saved in';
  if (name === UTF8.name) return `is not valid UTF-8. ${fix}, such as 'windows-1252'.`;
  return `is not valid ${name}, or has U+FFFD, the mark of lost text. ${fix}, or save the file as UTF-8.`;
}

function nameOf(label: string): string {
  try {
    const name = new TextDecoder(label).encoding;
    // In this one, what a byte means depends on those before it, so a file cannot be cut into blocks.
    if (name !== 'iso-2022-jp') return name;
  } catch {} // the same advice serves
  const examples = "'windows-1252', 'utf-16le', 'gb18030' or 'shift_jis'";
  throw new MillraceError(`Cannot read the encoding ${show(label)}. Give a name such as ${examples}.`);
}

function transcode(bytes: Buffer, name: string): Buffer {
  const decoder = new TextDecoder(name, { ignoreBOM: true });
  // Without `stream`, some releases of Node read windows-1252 as Latin-1, which has no € and no curly quotes.
  const utf8 = Buffer.from(decoder.decode(bytes, { stream: true }) + decoder.decode());
  // The parsers then reject just the rows with a fault, as they do in UTF-8.
  for (let at = utf8.indexOf(REPLACEMENT); at !== -1; at = utf8.indexOf(REPLACEMENT, at)) utf8.fill(0xff, at, at + 3);
  return utf8;
}

/** An input's first bytes choose nothing: they make a refusal name its cause. */
const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^1f8b/, 'is compressed twice. Unpack it once.'],
  [/^(28b52ffd|fd377a58|425a683.31|04224d18)/, 'is compressed, and not with gzip. Unpack it, or pipe it in unpacked.'],
  [/^(504b0304|d0cf11e0)/, 'is a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV UTF-8.'],
  [/^5041523115/, 'is a Parquet file, and not text.'],
  [/^(fffe0000|0000feff)/, 'is UTF-32. Save it as UTF-8.'],
];

/** A byte order mark, or the zeros of ASCII in UTF-16. */
const ENCODINGS: readonly (readonly [name: string, mark: string, unmarked?: RegExp])[] = [
  ['utf-8', 'efbbbf'],
  ['utf-16le', 'fffe', /^(?!00)..00(?!00)..00/],
  ['utf-16be', 'feff', /^00(?!00)..00/],
];

/** The size of the byte order mark, or 0. It throws if the input is plainly not text in this encoding. */
export function checkSignature(bytes: Buffer, encoding: Encoding, file: string): number {
  const signature = bytes.toString('hex', 0, 5);
  for (const [pattern, problem] of OTHER_FORMATS) {
    if (pattern.test(signature)) throw new MillraceError(`${file} ${problem}`);
  }
  const [name, mark] =
    ENCODINGS.find(
      ([, mark, unmarked]) => signature.startsWith(mark) || (encoding.unitBytes === 1 && unmarked?.test(signature)),
    ) ?? [];
  if (name === undefined) return 0;
  if (name === encoding.name) return mark!.length / 2;
  const problem = `${file} is ${name.toUpperCase()}, but is read as ${encoding.name}. Set the option encoding: '${name}'.`;
  throw new MillraceError(problem, { position: `${file}:1` });
}
