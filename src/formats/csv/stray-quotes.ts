/**
 * In a file that was written without quoting, a text that starts with a quote and a later one that ends with one read
 * as a single cell, which swallows the rows between them. The result is valid CSV, so only its shape gives it away.
 */

import { CR, LF } from '../text/lines.js';
import type { CsvScanner } from './scanner.js';

const SPACE = 0x20;
const PUNCTUATION = Buffer.from(',;');

export const QUOTES_AS_TEXT = 'If quotes are plain text in this file, set the option quote: false.';

export function mergedRowsProblem(subject: 'the header' | 'the row'): string {
  return (
    `A quoted cell stretches ${subject} over several lines that each look like a whole row. ${QUOTES_AS_TEXT} ` +
    'If the cell does hold those lines, set quote: true.'
  );
}

/**
 * The lines of the record just scanned that have as many cells as the record itself, if it may be rows that a stray
 * quote has merged. The first and the last line must be among them, and most of those between: a long stretch of rows
 * may well have a broken one. Blank lines do not count.
 */
export function wholeLinesOf(scanner: CsvScanner, start: number): Iterable<Buffer> | undefined {
  if (!scanner.hasQuotedLineEnd || isProse(scanner)) return undefined;
  let wholeCount = 0;
  let brokenCount = 0;
  let isLastWhole = false;
  for (const { isWhole } of linesOf(scanner, start)) {
    if (!isWhole && wholeCount === 0) return undefined;
    if (isWhole) wholeCount++;
    else brokenCount++;
    isLastWhole = isWhole;
  }
  if (!isLastWhole || (brokenCount > 0 && brokenCount >= wholeCount - 2)) return undefined;
  return (function* () {
    for (const { from, to, isWhole } of linesOf(scanner, start)) if (isWhole) yield scanner.bytes.subarray(from, to);
  })();
}

/** Whether the cells of several lines hold separators, each with a space after it, as the file's own have none. */
function isProse({ bytes, starts, ends, cellCount, dialect: { separator, padsStart } }: CsvScanner): boolean {
  if (padsStart || !PUNCTUATION.includes(separator)) return false;
  let hasSeparator = false;
  for (let cell = 0; cell < cellCount; cell++) {
    const text = bytes.subarray(starts[cell], ends[cell]);
    if (!text.includes(LF) && !text.includes(CR)) continue;
    for (let at = text.indexOf(separator); at !== -1; at = text.indexOf(separator, at + 1)) {
      if (text[at + 1] !== SPACE) return false;
      hasSeparator = true;
    }
  }
  return hasSeparator;
}

/** A line is whole with all its separators counted, or without those in quoted cells that begin and end on it. */
function* linesOf(scanner: CsvScanner, start: number): Generator<{ from: number; to: number; isWhole: boolean }> {
  const { bytes, starts, ends, cellCount, recordEnd, dialect } = scanner;
  const wanted = dialect.hasTrailingSeparator ? cellCount : cellCount - 1;
  let cell = 0;
  for (let from = start, to = start; from < recordEnd; from = ++to) {
    let separatorCount = 0;
    let quotedCount = 0;
    let isBlank = true;
    while (to < recordEnd && bytes[to] !== LF && bytes[to] !== CR) to++;
    for (let at = from; at < to; at++) {
      if (bytes[at] !== dialect.separator) {
        isBlank &&= bytes[at] === SPACE;
        continue;
      }
      separatorCount++;
      while (cell < cellCount - 1 && ends[cell]! <= at) cell++;
      if (from <= starts[cell]! && starts[cell]! <= at && ends[cell]! < to) quotedCount++;
    }
    if (isBlank) continue;
    yield { from, to, isWhole: separatorCount === wanted || separatorCount - quotedCount === wanted };
  }
}
