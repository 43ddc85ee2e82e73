import { nearest, type Place, refuse, type SqlText } from '../errors.js';
import { withoutSecrets } from '../secrets.js';
import type { SqlType } from '../types.js';
import { parse } from './generated.js';
import type { Statement } from './tree.js';
import { isReserved } from './words.js';

/** The parser's memory grows with its text, by a few kilobytes for each token. */
const MOST_CHARACTERS = 1_000_000;
const MOST_EXPECTED = 6;

interface ParseFailure {
  readonly location: { readonly start: { readonly offset: number } };
  readonly expected: readonly { readonly description?: string; readonly text?: string }[];
}

/** `parameters` are the offsets of the question marks that stand for interpolated values. */
export function parseScript(source: SqlText, parameters: readonly number[] = []): Statement[] {
  const unused = new Set(parameters);
  const takeParameter = (at: Place): number => {
    if (!parameters.includes(at.offset)) refuse(at, 'A question mark has no value here. Write the value in its place.');
    unused.delete(at.offset);
    return parameters.indexOf(at.offset);
  };
  const statements = run<Statement[]>(source, { startRule: 'Script', takeParameter });
  for (const offset of unused) {
    refuse(
      { source, offset },
      'An interpolated value cannot be part of a string, a name or a comment. Leave out the quotes.',
    );
  }
  return statements;
}

export function parseType(text: string): SqlType {
  return run({ text }, { startRule: 'OnlyType' });
}

function run<Tree>(source: SqlText, options: object): Tree {
  const start = { source, offset: 0 };
  if (source.text.length > MOST_CHARACTERS) refuse(start, `SQL text is limited to ${MOST_CHARACTERS} characters.`);
  return withinDepth(start, () => {
    try {
      return parse(source.text, { ...options, source }) as Tree;
    } catch (error) {
      if (!(error instanceof SyntaxError && 'expected' in error)) throw error;
      return refuseSyntax({ ...source, text: withoutSecrets(source.text) }, error as unknown as ParseFailure);
    }
  });
}

/** Runs work that recurses over a tree, and refuses a tree that is too deep for the stack. */
export function withinDepth<T>(at: Place, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof RangeError && error.message.includes('call stack'))) throw error;
    return refuse(at, 'This is nested too deeply. Split it into views.');
  }
}

function refuseSyntax(source: SqlText, failure: ParseFailure): never {
  const { offset } = failure.location.start;
  const at = { source, offset };
  const found = /^(?:[\p{L}\d_]{1,40}|\S)/u.exec(source.text.slice(offset))?.[0];
  const expected = [...new Set(failure.expected.flatMap((item) => item.description ?? item.text ?? []))];
  const keywords = expected.filter((item) => /^[A-Z_]+$/.test(item));
  if (found === '"') refuse(at, "Double quotes mean nothing in this dialect. Write a 'string' or a `name`.");
  const problem = found === undefined ? 'The statement ends too soon.' : `${found} was not expected here.`;
  const wanted = expected.includes('an expression') ? ['an expression'] : expected;
  if (found !== undefined && isReserved(found) && expected.includes('a name')) {
    refuse(
      at,
      `${problem} Expected ${wanted.length === 1 ? wanted[0] : 'a name'}. If it is a name, write \`${found}\`.`,
    );
  }
  // A misspelt keyword is read as an alias, and the parser fails only at the word after it.
  const [, previous = '', space = ''] =
    /(\w{3,})(\s+)$/.exec(source.text.slice(Math.max(0, offset - 80), offset)) ?? [];
  const meant = previous === '' || isReserved(previous) ? undefined : nearest(previous, CLAUSES);
  if (meant !== undefined) {
    refuse(
      { source, offset: offset - previous.length - space.length },
      `${previous} was not expected here. Did you mean ${meant}?`,
    );
  }
  const near = found !== undefined && found.length > 2 ? nearest(found, keywords) : undefined;
  if (near !== undefined) refuse(at, `${problem} Did you mean ${near}?`);
  refuse(at, wanted.length > MOST_EXPECTED ? problem : `${problem} Expected ${wanted.join(' or ')}.`);
}

const CLAUSES = ['FROM', 'WHERE', 'GROUP', 'HAVING', 'ORDER', 'LIMIT', 'JOIN', 'UNION', 'QUALIFY', 'DISTINCT'];
