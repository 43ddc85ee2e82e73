/** The patterns of LIKE and SIMILAR TO. */
import { MillraceError, show } from '../../../base/errors.js';
import { escapedPoint, javaRegex } from './java-regex.js';

export type Matcher = (text: string) => boolean;

interface Token {
  readonly character: string;
  readonly isEscaped: boolean;
}

/** The escape character may come only before itself and before one of `specials`. */
function tokensOf(pattern: string, escaper: string | undefined, specials: string): Token[] {
  if (escaper !== undefined && [...escaper].length !== 1)
    throw new MillraceError(`ESCAPE takes one character, but is given ${show(escaper)}.`);
  const characters = [...pattern];
  const tokens: Token[] = [];
  for (let i = 0; i < characters.length; i++) {
    const isEscaped = characters[i] === escaper;
    const character = characters[isEscaped ? ++i : i];
    if (character === undefined || (isEscaped && character !== escaper && !specials.includes(character))) {
      throw new MillraceError(
        `In the pattern ${show(pattern)}, ${escaper} must come before itself or one of ${specials}`,
      );
    }
    tokens.push({ character, isEscaped });
  }
  return tokens;
}

const isWild = ({ character, isEscaped }: Token, wildcard: string): boolean => character === wildcard && !isEscaped;

export function likeMatcher(pattern: string, escaper?: string): Matcher {
  const pieces: Token[][] = [[]];
  // Without ESCAPE, Flink lets a backslash escape an underscore, and nothing else.
  const escaped = escaper === undefined ? pattern.replace(/\\_?/g, (found) => found.padEnd(2, '\\')) : pattern;
  for (const token of tokensOf(escaped, escaper ?? '\\', '%_')) {
    if (isWild(token, '%')) pieces.push([]);
    else pieces.at(-1)!.push(token);
  }
  if (!pieces.flat().some((token) => isWild(token, '_'))) {
    const [first, second, third] = pieces.map((piece) => piece.map(({ character }) => character).join('')) as [
      string,
      string,
      string,
    ];
    if (pieces.length === 1) return (text) => text === first;
    if (pieces.length === 2)
      return (text) => text.length >= first.length + second.length && text.startsWith(first) && text.endsWith(second);
    if (pieces.length === 3 && first === '' && third === '') return (text) => text.includes(second);
  }
  const sources = pieces.map((piece) =>
    piece.map((token) => (isWild(token, '_') ? '.' : escapedPoint(token.character.codePointAt(0)!))).join(''),
  );
  // The first place of each inner piece is as good as any. Never going back keeps many wildcards from taking long.
  const source = sources
    .map((own, i) => (i === 0 ? own : i === sources.length - 1 ? `.*${own}` : `(?=(.*?${own}))\\${i}`))
    .join('');
  const regex = new RegExp(`^${source}$`, 'su');
  return (text) => regex.test(text);
}

const NAMED_CLASSES: Readonly<Record<string, string>> = {
  alpha: '\\p{Alpha}',
  upper: '\\p{Upper}',
  lower: '\\p{Lower}',
  digit: '\\d',
  space: ' ',
  whitespace: '\\s',
  alnum: '\\p{Alnum}',
};

export function similarMatcher(pattern: string, escaper?: string): Matcher {
  let depth = 0;
  const parts = tokensOf(pattern, escaper, '[]()|^-+*_%?{}').map(({ character, isEscaped }) => {
    if (isEscaped || '\\$'.includes(character)) return `\\x{${character.codePointAt(0)!.toString(16)}}`;
    depth += Number(character === '[') - Number(character === ']');
    return depth > 0 ? character : character === '%' ? '.*' : character === '_' ? '.' : character;
  });
  const source = parts
    .join('')
    .replace(
      /\[:(alpha|upper|lower|digit|space|whitespace|alnum):\]/gi,
      (_, name: string) => `[${NAMED_CLASSES[name.toLowerCase()]}]`,
    );
  const regex = javaRegex(`(?s)\\A(?:${source})\\z`)?.regex;
  if (regex === undefined) throw new MillraceError(`${show(pattern)} is not a valid pattern for SIMILAR TO.`);
  return (text) => text.search(regex) === 0;
}
