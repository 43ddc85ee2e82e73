import { generate } from '../../base/generate.js';

/** The methods behind `toString` and `write`, which skip the parsing of arguments. Node's types leave them out. */
export interface TextBuffer extends Buffer {
  latin1Slice(start: number, end: number): string;
  ucs2Slice(start: number, end: number): string;
  latin1Write(text: string, offset: number, sizeBytes: number): number;
  ucs2Write(text: string, offset: number, sizeBytes: number): number;
}

/** Up to here, one call with an argument for each character is quicker than a call into Node. */
const MAX_SPELLED_LENGTH = 40;

type Speller = (bytes: Uint8Array, at: number) => string;

/** By twice the length, plus one for two bytes a character. */
const spellers: (Speller | undefined)[] = Array.from({ length: MAX_SPELLED_LENGTH * 2 + 2 }, () => undefined);

function spellerOf(length: number, width: 1 | 2): Speller {
  const codes = Array.from({ length }, (_, i) =>
    width === 1 ? `bytes[at + ${i}]` : `bytes[at + ${i * 2}] | (bytes[at + ${i * 2 + 1}] << 8)`,
  );
  const speller = generate<Speller>({}, `return (bytes, at) => String.fromCharCode(${codes.join(', ')});`);
  spellers[length * 2 + width - 1] = speller;
  return speller;
}

export function latin1At(bytes: TextBuffer, at: number, length: number): string {
  if (length > MAX_SPELLED_LENGTH) return bytes.latin1Slice(at, at + length);
  return (spellers[length * 2] ?? spellerOf(length, 1))(bytes, at);
}

export function utf16At(bytes: TextBuffer, at: number, length: number): string {
  if (length > MAX_SPELLED_LENGTH) return bytes.ucs2Slice(at, at + length * 2);
  return (spellers[length * 2 + 1] ?? spellerOf(length, 2))(bytes, at);
}
