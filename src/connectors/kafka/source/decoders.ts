/** The decoders that a source has unless it is given others. */

import type { CsvColumns, TextStyle } from '../../../formats/cells/column-types.js';
import { jsonRowBuilder, NUMERALS } from '../../../formats/json/columns.js';
import { BadJson, type LargeIntegers, largeIntegersAs, parseJson } from '../../../formats/json/text.js';
import { isGarbled } from '../../../formats/text/encoding.js';

export type Part = 'header' | 'key' | 'value';

export function decodeText(bytes: Buffer): string {
  const text = bytes.toString();
  if (isGarbled(text, bytes)) throw new Error('it is not UTF-8 text');
  return text;
}

/** Reads numbers as `jsonl()` does, so it throws `BadJson` for one that it would change. */
export function jsonDecoder(largeIntegers: LargeIntegers | undefined): (bytes: Buffer) => unknown {
  const longNumbers = largeIntegersAs(largeIntegers);
  return (bytes) => parseJson(decodeText(bytes), longNumbers);
}

/** Reads declared columns as `jsonl()` does. */
export function rowDecoder(columns: CsvColumns, style: TextStyle): (bytes: Buffer) => unknown {
  const rowOf = jsonRowBuilder(columns, style);
  return (bytes) => rowOf(parseJson(decodeText(bytes), NUMERALS));
}

/** The message of the reject, for what a decoder threw. */
export function problemOf(part: Part, error: unknown): string {
  if (error instanceof BadJson) return error.message.replace(/^The line/, 'The message');
  const problem = error instanceof Error ? error.message : String(error);
  if (part === 'header')
    return `Cannot decode the name of a header (${problem}). Mend its producer, or read flow.rejects.`;
  const option = part === 'key' ? 'decodeKey' : 'decode';
  return `Cannot decode the message's ${part} (${problem}). Check \`${option}\`, or read flow.rejects.`;
}
