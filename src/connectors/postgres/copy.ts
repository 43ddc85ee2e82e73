/** Turns prepared rows into the text of `COPY`, without parsing them. Its escapes are nearly those of JSON. */

const TAB = 0x09;
const LF = 0x0a;
const QUOTE = 0x22;
const ZERO = 0x30;
const LETTER_N = 0x4e;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const LETTER_U = 0x75;
const LETTER_X = 0x78;

export interface CopyText {
  /** For each column, whether the rows have it. The others take their defaults. */
  readonly present: readonly boolean[];
  readonly bytes: Buffer;
}

/** `lines` are those of `PreparedRows`, with no deletions. Undefined unless all the rows have the same columns. */
export function copyTextOf(lines: Uint8Array): CopyText | undefined {
  const present: boolean[] = [];
  const out = Buffer.allocUnsafe(lines.length + 1);
  let length = 0;
  for (let at = 1, column = 0; at < lines.length; ) {
    const first = lines[at]!;
    const isPresent = first !== ZERO;
    if (column === present.length) present.push(isPresent);
    else if (present[column] !== isPresent) return undefined;
    column++;
    if (first === QUOTE) {
      for (let byte = lines[++at]!; byte !== QUOTE; byte = lines[++at]!) {
        out[length++] = byte;
        if (byte !== BACKSLASH) continue;
        // Cells have no lone surrogate, so only a control character is spelled as \u00XX. It becomes \xXX.
        const isControl = lines[++at] === LETTER_U;
        out[length++] = isControl ? LETTER_X : lines[at]!;
        if (isControl) at += '00'.length;
      }
    } else if (isPresent) {
      out[length++] = BACKSLASH;
      out[length++] = LETTER_N;
      at += 'ull'.length;
    }
    if (isPresent) out[length++] = TAB;
    if (lines[at + 1] === CLOSE_ARRAY) {
      out[length - 1] = LF;
      column = 0;
      at += '\n['.length;
    }
    at += 2;
  }
  return { present, bytes: out.subarray(0, length) };
}
