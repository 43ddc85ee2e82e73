/**
 * A program that goes on writing at its old offset, after its log was copied and truncated, leaves a hole of NUL bytes
 * before its next line. So does a crash, on some file systems. A hole may be of any size, and holds no records.
 */

/** The offset after the NULs at `from`. */
export function holeEnd(text: string, from: number): number {
  let at = from;
  while (at < text.length && text.charCodeAt(at) === 0) at++;
  return at;
}
