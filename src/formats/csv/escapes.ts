/** Takes the escapes out of a cell: doubled quotes, and backslashes as MySQL, PostgreSQL and Spark write them. */
import type { Dialect } from './scanner.js';

const QUOTE = 0x22;
const LETTER_N = 0x4e;
const BACKSLASH = 0x5c;

const bytesByLetter = (pairs: Record<string, string>): ReadonlyMap<number, number> =>
  new Map(Object.entries(pairs).map(([letter, text]) => [letter.charCodeAt(0), text.charCodeAt(0)]));

const QUOTED = bytesByLetter({ '"': '"', '\\': '\\', '\n': '\n', '\r': '\r', 0: '\0' });
const UNQUOTED = bytesByLetter({ n: '\n', r: '\r', t: '\t', b: '\b', f: '\f', v: '\v', 0: '\0' });

/**
 * Within quotes, a backslash before any other character is text. Without quoting, that character stands for itself,
 * except in `\N`. `replaceAll` would take some thirty bytes of heap for each escape.
 */
export function unescaped(cell: Buffer, { hasQuoting, hasBackslashes }: Dialect): string {
  const text = Buffer.allocUnsafe(cell.length);
  let length = 0;
  for (let at = 0; at < cell.length; at++) {
    const byte = cell[at]!;
    const next = cell[at + 1]!;
    let meant: number | undefined;
    if (byte === QUOTE && hasQuoting) meant = QUOTE;
    else if (byte === BACKSLASH && hasBackslashes)
      meant = hasQuoting ? QUOTED.get(next) : (UNQUOTED.get(next) ?? (next === LETTER_N ? undefined : next));
    text[length++] = meant ?? byte;
    if (meant !== undefined) at++;
  }
  return text.toString('utf8', 0, length);
}
