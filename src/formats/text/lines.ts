/** A line ends at LF, CRLF or a lone CR, in any mix. Cutting, counting and parsing all follow this one rule. */

export const LF = 0x0a;
export const CR = 0x0d;

/** The offset just after the last line end before `limit`, or 0. A CR that ends the text may be half a CRLF. */
export function lastLineEnd(text: string, limit: number): number {
  for (let at = limit - 1; at >= 0; at--) {
    const code = text.charCodeAt(at);
    if (code === LF || (code === CR && at + 1 < text.length)) return at + 1;
  }
  return 0;
}

/** How many lines end in the text. Searching a string costs a fraction of searching a Buffer, which leaves V8. */
export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count++;
  for (let at = text.indexOf('\r'); at !== -1; at = text.indexOf('\r', at + 1)) {
    if (text.charCodeAt(at + 1) !== LF) count++;
  }
  return count;
}

const LINE_END = /[\r\n]/g;

/** Where the line that starts at `from` ends, before its line end. */
export function nextLineEnd(text: string, from: number): number {
  LINE_END.lastIndex = from;
  return LINE_END.test(text) ? LINE_END.lastIndex - 1 : text.length;
}

/** The offset just after the first line end from `from` on, or 0. A CR that ends the text may be half a CRLF. */
export function firstLineEnd(text: string, from: number): number {
  const at = nextLineEnd(text, from);
  if (text.charCodeAt(at) === LF) return at + 1;
  if (at + 1 >= text.length) return 0;
  return at + (text.charCodeAt(at + 1) === LF ? 2 : 1);
}
