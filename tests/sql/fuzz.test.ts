/** Whatever the text, it gives either a job or a `SqlError` that points into the text. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SqlError } from '../../src/sql/errors.js';
import { casesOf } from '../conformance/recorded.js';
import { SQL } from '../conformance/sql/recorded.js';
import type { Case } from '../conformance/sql/run-case.js';
import { planned, plannerOf, stepsOf } from './planned.js';

const cases = casesOf<Case>(SQL);
const DDL = [...new Set(cases.flatMap(({ tables }) => tables.map(({ ddl }) => ddl)))];
const tokensOf = (text: string) => text.match(/'[^']*'|`[^`]*`|[\w.]+|[<>=|]+|\S/g)!;
const SCRIPTS = cases.map(({ views = [], query }) => tokensOf([...views, query].join('; ')));
const TOKENS = [
  ...new Set([...SCRIPTS.flat(), ...DDL.flatMap(tokensOf), '?', '[', ']', '`__proto__`', "'\\'", '1e999', '/*', '\0']),
];
const kindOf = (token: string) =>
  /^\d/.test(token)
    ? 'number'
    : /^'/.test(token)
      ? 'string'
      : /^[a-z]/.test(token)
        ? 'name'
        : /^[A-Z]/.test(token)
          ? 'word'
          : 'sign';
const RUNS = Number(process.env.MILLRACE_FUZZ_RUNS ?? 1000);

/** Returns whether the text became a job. */
function isAccepted(text: string): boolean {
  const planner = plannerOf(DDL);
  try {
    const query = planned(text, planner);
    if (query === undefined) return false;
    query.explain();
    stepsOf(planner, [query]);
    return true;
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    expect(text.split('\n')[error.line - 1].length + 1).toBeGreaterThanOrEqual(error.column);
    return false;
  }
}

test('queries with tokens dropped, added or swapped are built or refused', () => {
  const edit = fc.record({
    kind: fc.constantFrom('drop', 'add', 'swap', 'like', 'like', 'like'),
    at: fc.nat(),
    pick: fc.nat(),
  });
  const edited = fc
    .tuple(fc.constantFrom(...SCRIPTS), fc.array(edit, { minLength: 1, maxLength: 2 }))
    .map(([script, edits]) => {
      const tokens = [...script];
      for (const { kind, at, pick } of edits) {
        const index = at % tokens.length;
        // Another token of the same kind mostly parses, and so reaches the planner.
        const pool =
          kind === 'like'
            ? [...script, ...script, ...TOKENS].filter((token) => kindOf(token) === kindOf(tokens[index]))
            : TOKENS;
        tokens.splice(index, Number(kind !== 'add'), ...(kind === 'drop' ? [] : [pool[pick % pool.length]]));
      }
      return tokens.join(' ');
    });
  let accepted = 0;
  fc.assert(
    fc.property(edited, (text) => {
      accepted += Number(isAccepted(text));
    }),
    { seed: 1, numRuns: RUNS, endOnFailure: true, unbiased: true },
  );
  expect(accepted).toBeGreaterThan(RUNS / 50);
});

test('any text is built or refused', () => {
  const soup = fc.array(fc.oneof(fc.constantFrom(...TOKENS), fc.string({ unit: 'binary', maxLength: 4 })), {
    maxLength: 12,
  });
  fc.assert(
    fc.property(
      fc.constantFrom('', 'SELECT', 'CREATE TABLE t (', 'SELECT * FROM'),
      soup,
      (start, tokens) => void isAccepted([start, ...tokens].join(' ')),
    ),
    { seed: 1, numRuns: RUNS / 4 },
  );
});
