/**
 * Some cells mean one thing from `files` and another from other programs: `""`, a `'` before a formula, and quoted lines
 * that look like rows. A file that has such cells says so in its header, by quotes around one name that needs none, and
 * none around the others. Every reader of CSV finds the same names in it.
 */

/** The option `formulas` that the file was written with. It chooses the first name for the quotes, or the last. */
export type HeaderMark = 'escape' | 'keep';

/** Some reader trims, splits at or unescapes each of these, whichever separator the file has. */
export const NEEDS_QUOTES: RegExp = /^$|^[\s#]|\s$|[\p{Cc}"',;|\\]/u;

export function quoted(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}

/** Undefined if that header would have only quoted names, as those of many programs do. One name alone has no other way. */
export function markedHeader(names: readonly string[], separator: string, mark: HeaderMark): string | undefined {
  // A guarded name can do without its quotes too.
  const mayBeBare = names.map((name) => !NEEDS_QUOTES.test(name.replaceAll("'", '_')));
  const [first, last] = [mayBeBare.indexOf(true), mayBeBare.lastIndexOf(true)];
  if (first === -1 || (first === last && names.length > 1)) return undefined;
  const chosen = mark === 'escape' ? first : last > first ? last : -1;
  return `${names.map((name, i) => (mayBeBare[i] && i !== chosen ? name : quoted(name))).join(separator)}\n`;
}

/** `line` is the whole header, with its line end. */
export function markOf(line: string, names: readonly string[], separator: string): HeaderMark | undefined {
  const marks = names.length > 1 ? (['escape', 'keep'] as const) : (['escape'] as const);
  return marks.find((mark) => markedHeader(names, separator, mark) === line);
}
