/**
 * Some cells mean one thing from `files` and another from other programs: `""`, a `'` before a formula, and quoted lines
 * that look like rows. A file that has such cells says so in its header, by quotes around one name that needs none, and
 * none around the others. Every reader of CSV finds the same names in it.
 */

/** The option `formulas` that the file was written with. It chooses the first name that can bear the quotes, or the last. */
export type HeaderMark = 'escape' | 'keep';

/** Some reader trims, splits at or unescapes each of these, whichever separator the file has. */
export const NEEDS_QUOTES: RegExp = /^$|^[\s#]|\s$|[\p{Cc}"',;|\\]/u;

/** Some programs quote every name with one of these: a space, a character beyond ASCII, a sign, or many characters. */
const REASONS_TO_QUOTE = [/\s/, /\P{ASCII}/u, /[!#-+]/, /^.{25}/s];

export function quoted(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}

/** The index of the name that gets the quotes, or -1 if the header would then be what another program may write. */
export function markedName(names: readonly string[], mark: HeaderMark): number {
  // A name alone has no other way.
  if (names.length === 1) return mark === 'escape' && mayBeBare(names[0]!) ? 0 : -1;
  const reasons = names.map((name) => (mayBeBare(name) ? reasonsToQuote(name) : undefined));
  const counts = new Map<number, number>();
  for (const own of reasons) if (own !== undefined) counts.set(own, (counts.get(own) ?? 0) + 1);
  // Whoever had a reason to quote such a name would have quoted the other too.
  const hasOtherLike = (own: number): boolean =>
    [...counts].some(([other, count]) => (other & own) === own && (other !== own || count > 1));
  const bearers = reasons.flatMap((own, i) => (own !== undefined && hasOtherLike(own) ? i : []));
  return (mark === 'escape' ? bearers[0] : bearers.slice(1).at(-1)) ?? -1;
}

/** If no name can bear the mark, this header has only the quotes that it needs, and so is not taken for a marked one. */
export function markedHeader(names: readonly string[], separator: string, mark: HeaderMark): string {
  const chosen = markedName(names, mark);
  return `${names.map((name, i) => (mayBeBare(name) && i !== chosen ? name : quoted(name))).join(separator)}\n`;
}

/** `line` is the whole header, with its line end. */
export function markOf(line: string, names: readonly string[], separator: string): HeaderMark | undefined {
  if (!line.includes('"')) return undefined;
  const marks = ['escape', 'keep'] as const;
  return marks.find((mark) => markedHeader(names, separator, mark) === line && markedName(names, mark) !== -1);
}

/** A guarded name can do without its quotes too. */
function mayBeBare(name: string): boolean {
  return !NEEDS_QUOTES.test(name.replaceAll("'", '_'));
}

/** One bit for each reason. */
function reasonsToQuote(name: string): number {
  return REASONS_TO_QUOTE.reduce((bits, reason, i) => bits | (Number(reason.test(name)) << i), 0);
}
