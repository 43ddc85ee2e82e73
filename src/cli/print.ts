/** How commands print: sentences go to standard error, and results to standard output. */
import { styleText } from 'node:util';

/** Control characters but for tabs and line feeds, and the marks that reorder text. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot command a terminal. The escapes are JSON's, so a line of JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Styles text that is bound for standard error. By itself, `styleText` would ask whether standard output has colours. */
export function paint(style: 'red' | 'yellow' | 'dim', text: string): string {
  const hasColors = process.stderr.isTTY && process.stderr.hasColors();
  return hasColors ? styleText(style, text, { validateStream: false }) : text;
}

export function say(sentence: string): void {
  process.stderr.write(`${printable(sentence)}\n`);
}

export function warn(warning: string): void {
  process.stderr.write(`${paint('yellow', 'warning:')} ${printable(warning)}\n`);
}

export function jsonLine(value: unknown, replacer?: (name: string, field: unknown) => unknown): string {
  return `${printable(JSON.stringify(value, replacer))}\n`;
}

/** Says what a command did: in a sentence on standard error or, with `--json`, as data on standard output. */
export function report({ json }: { readonly json?: boolean }, outcome: object, sentence: string): void {
  if (json) process.stdout.write(jsonLine(outcome));
  else say(sentence);
}
