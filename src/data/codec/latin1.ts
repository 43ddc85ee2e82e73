import { generate } from '../../base/generate.js';

/** The methods behind `toString` and `write`, which skip the parsing of arguments. Node's types leave them out. */
export interface TextBuffer extends Buffer {
  latin1Slice(start: number, end: number): string;
  ucs2Slice(start: number, end: number): string;
  latin1Write(text: string, offset: number, sizeBytes: number): number;
  ucs2Write(text: string, offset: number, sizeBytes: number): number;
}

/** Up to this length, `String.fromCharCode` with an argument for each character is faster than a call into Node. */
const MAX_SPELLED_LENGTH = 20;

type Speller = (bytes: Uint8Array, at: number) => string;

const spellers: (Speller | undefined)[] = Array.from({ length: MAX_SPELLED_LENGTH + 1 }, () => undefined);

function spellerOf(length: number): Speller {
  const codes = Array.from({ length }, (_, i) => `bytes[at + ${i}]`);
  spellers[length] = generate<Speller>({}, `return (bytes, at) => String.fromCharCode(${codes.join(', ')});`);
  return spellers[length];
}

/** Decodes Latin-1 text fast enough for the per-record path. */
export function latin1At(bytes: TextBuffer, at: number, length: number): string {
  if (length > MAX_SPELLED_LENGTH) return bytes.latin1Slice(at, at + length);
  return (spellers[length] ?? spellerOf(length))(bytes, at);
}
