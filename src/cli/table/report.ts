import { printable } from '../printable.js';
import type { TableFlags } from './arguments.js';

/** What a command did: a sentence on standard error or, with `--json`, the figures on standard output. */
export function report({ json }: TableFlags, figures: Readonly<Record<string, number>>, sentence: string): void {
  if (json) process.stdout.write(`${JSON.stringify(figures)}\n`);
  else process.stderr.write(`${printable(sentence)}\n`);
}
