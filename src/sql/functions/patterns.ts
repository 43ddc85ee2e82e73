/** LIKE, SIMILAR TO and the functions that take Java's regular expressions. */
import { show } from '../../base/errors.js';
import type { Expr } from '../expressions/expr.js';
import { arrayOf } from '../expressions/tools.js';
import { BOOLEAN, INT, type SqlType, STRING } from '../types.js';
import type { Call, Definition, Definitions } from './call.js';
import { type JavaRegex, javaRegex } from './runtime/java-regex.js';
import { likeMatcher, type Matcher, similarMatcher } from './runtime/like.js';
import { lengthOf } from './runtime/text.js';

function matching(matcherOf: (pattern: string, escaper?: string) => Matcher): Definition {
  return (call) => {
    const args = call.typed([STRING, STRING, STRING], 2);
    const escaper = args[2] && (call.constant(args[2], 'The ESCAPE') as string);
    const matcher = call.prepared(args[1], (pattern) => matcherOf(pattern, escaper));
    return call.strict(args, BOOLEAN, (text: string, pattern: string) => matcher(pattern)(text));
  };
}

/** A constant pattern must be valid. For one that comes with a row and is not, the compiler gives undefined. */
function compilerOf(call: Call, pattern: Expr | undefined): (pattern: string) => JavaRegex | undefined {
  return call.prepared(
    pattern,
    (text) =>
      javaRegex(text) ??
      (pattern?.kind === 'constant' ? call.fail(`${show(text)} is not a valid regular expression.`) : undefined),
  );
}

/** A function of a text, a pattern and perhaps one more argument. */
function searching<Extra>(
  result: SqlType,
  fn: (text: string, java: JavaRegex, extra: Extra) => unknown,
  extra?: { type: SqlType; isOptional: boolean },
): Definition {
  return (call) => {
    const args = extra
      ? call.typed([STRING, STRING, extra.type], extra.isOptional ? 2 : 3)
      : call.typed([STRING, STRING]);
    const compile = compilerOf(call, args[1]);
    return call.strict(args, result, (text: string, pattern: string, own: Extra) => {
      const java = compile(pattern);
      if (java === undefined) return result === BOOLEAN ? false : null;
      java.regex.lastIndex = 0;
      return fn(text, java, own);
    });
  };
}

const GROUP = { type: INT, isOptional: true };

function split(text: string, { regex }: JavaRegex, most = Infinity): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (const match of text.matchAll(regex)) {
    if (pieces.length === most - 1) break;
    if (match.index + match[0].length > 0) pieces.push(text.slice(start, match.index));
    start = match.index + match[0].length;
  }
  pieces.push(text.slice(start));
  while (most === Infinity && text !== '' && pieces.at(-1) === '') pieces.pop();
  return pieces;
}

export const PATTERNS: Definitions = {
  LIKE: matching(likeMatcher),
  'SIMILAR TO': matching(similarMatcher),
  REGEXP: searching(BOOLEAN, (text, { regex }) => regex.test(text)),
  REGEXP_COUNT: searching(INT, (text, { regex }) => text.match(regex)?.length ?? 0),
  REGEXP_SUBSTR: searching(STRING, (text, { regex }) => regex.exec(text)?.[0] ?? null),
  REGEXP_INSTR: searching(INT, (text, { regex }) => {
    const index = text.search(regex);
    return index < 0 ? 0 : lengthOf(text.slice(0, index)) + 1;
  }),
  REGEXP_EXTRACT: searching(
    STRING,
    (text, { regex, groups }, group: number = 0) => regex.exec(text)?.[groups[group] ?? -1] ?? null,
    GROUP,
  ),
  REGEXP_EXTRACT_ALL: searching(
    arrayOf(STRING),
    (text, { regex, groups }, group: number = 1) =>
      group in groups ? Array.from(text.matchAll(regex), (match) => match[groups[group]!] ?? null) : null,
    GROUP,
  ),
  REGEXP_REPLACE: searching(
    STRING,
    (text, { regex }, replacement: string) => text.replace(regex, replacement.replaceAll('$', '$$$$')),
    { type: STRING, isOptional: false },
  ),
  STR_TO_MAP: (call) => {
    const args = call.typed([STRING, STRING, STRING], 1);
    const [between, within] = [compilerOf(call, args[1]), compilerOf(call, args[2])];
    return call.strict(
      args,
      { kind: 'MAP', key: STRING, value: STRING },
      (text: string, ofPairs: string = ',', ofKeys: string = '=') => {
        const [outer, inner] = [between(ofPairs), within(ofKeys)];
        if (outer === undefined || inner === undefined) return null;
        return new Map(
          split(text, outer)
            .map((pair) => split(pair, inner, 2))
            .map(([key, value]) => [key, value ?? null]),
        );
      },
    );
  },
};
