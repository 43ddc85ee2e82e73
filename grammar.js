/** Generates the SQL parser from its grammar, unless it is newer than that. */
import { readFileSync, statSync, writeFileSync } from 'node:fs';

const [grammar, parser] = ['src/sql/syntax/grammar.peggy', 'src/sql/syntax/generated.ts'];
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt(parser) <= Math.max(changedAt(grammar), changedAt('grammar.js'))) {
  const { default: peggy } = await import('peggy');
  const text = readFileSync(grammar, 'utf8');
  // A name in capitals is a keyword. Its rule is written here, since peggy's rules take no arguments.
  const keywords = [...new Set(text.match(/\b[A-Z][A-Z_]+\b/g))];
  const rules = keywords.map((word) => `${word} "${word}" = "${word}"i !NamePart _ { return '${word}'; }`);
  const source = peggy.generate([text, ...rules].join('\n'), {
    output: 'source',
    format: 'es',
    // Without it, nested parentheses take exponential time.
    cache: true,
    allowedStartRules: ['Script', 'OnlyType'],
  });
  writeFileSync(parser, `// @ts-nocheck\n${source}`);
}
