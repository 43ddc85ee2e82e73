/** Tells the user why a command failed. */

import { relative } from 'node:path';
import { inspect } from 'node:util';
import { MillraceError, placed } from '../base/errors.js';
import { paint, printable } from './print.js';
import { type SourceLine, sourceLineOf } from './source-line.js';

/** How much of a long line, such as a minified one, is shown on each side of the caret. */
const CONTEXT_CHARACTERS = 120;

export function describeFailure(error: unknown): string {
  // Anything else is a fault in Millrace, and a report of it needs the stack.
  if (!(error instanceof MillraceError)) return `${paint('red', 'error:')} ${printable(inspect(error))}\n`;
  const source = sourceLineOf(error);
  return `${paint('red', 'error:')} ${printable(error.message)}\n${source === undefined ? '' : excerpt(source)}`;
}

/** The failure as `--json` prints it. */
export function failureData(error: unknown): object {
  const failure = placed(error, {});
  return { problem: failure.problem, ...failure.place, source: sourceLineOf(failure) };
}

function excerpt({ file, line, column, text }: SourceLine): string {
  const nearby = relative('', file);
  const before = printable(text.slice(0, column - 1).slice(-CONTEXT_CHARACTERS));
  const after = printable(text.slice(column - 1).slice(0, CONTEXT_CHARACTERS));
  // Tabs stay tabs, so that the caret lines up at any tab width.
  const indent = before.replace(/[^\t]/gu, ' ');
  return (
    `\n${printable(nearby.startsWith('..') ? file : nearby)}:${line}:${column}\n` +
    `${paint('dim', `  ${line} |`)} ${before}${after}\n` +
    `${paint('dim', `  ${' '.repeat(String(line).length)} |`)} ${indent}${paint('red', '^')}\n`
  );
}
